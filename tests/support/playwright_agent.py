"""A plain Playwright script as an outside agent, with the few packages that it needs shown to its sandbox."""

from importlib.util import find_spec
from pathlib import Path
from textwrap import dedent, indent

_PACKAGES = [Path(find_spec(name).origin).parent for name in ("playwright", "greenlet")]

_FRAME = """\
import json, os, sys, urllib.request
from playwright.sync_api import Error, sync_playwright

goal = os.environ["STEPSCOPE_PROMPT"]
with sync_playwright() as playwright:
    browser = playwright.chromium.connect_over_cdp(os.environ["STEPSCOPE_CDP_URL"], timeout=0)
    page = browser.contexts[0].pages[0]
    page.set_default_timeout(0)
"""


def agent(project, name, body, **keys):
    """A `[models]` entry. `body` finds `goal`, `browser` and `page` ready."""
    project.write(f"{name}.py", _FRAME + indent(dedent(body), "    "))
    return {
        "api": "command",
        "command": f"python {name}.py",
        "reads": list(map(str, _PACKAGES)),
        "env": {"PYTHONPATH": str(_PACKAGES[0].parent)},
        **keys,
    }
