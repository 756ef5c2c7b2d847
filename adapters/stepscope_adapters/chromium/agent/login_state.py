"""Puts a login that was made in another browser into an agent's: the cookies and storage of allowed hosts."""

import json
from urllib.parse import urlsplit

from stepscope.data import Json
from stepscope.errors import Fault
from stepscope_adapters.chromium.agent.tab import AgentTab
from stepscope_adapters.chromium.allowed_hosts import Hosts
from stepscope_adapters.chromium.window import PageGone, first_line

_FILL_SESSION = """if (window === top && location.host === {host} && !sessionStorage.length)
    for (const [name, value] of Object.entries(JSON.parse({stored}))) sessionStorage.setItem(name, value)"""


async def open_logged_in(tab: AgentTab, url: str, state: Json, hosts: Hosts) -> None:
    """A single sign-on's own session opens more than the task's site, so it stays behind. Raises `Fault`."""
    window = tab.windows.current
    kept = {
        "cookies": [cookie for cookie in state["cookies"] if hosts.gets_cookies_of(cookie["domain"])],
        "origins": [stored for stored in state["origins"] if hosts.allows_origin(stored["origin"])],
    }
    host = urlsplit(url).netloc.rpartition("@")[2]
    source = _FILL_SESSION.format(
        host=json.dumps(host), stored=json.dumps(json.dumps(state["session"] or {}))
    )
    try:
        await tab.set_storage_state(kept)
        script = await window.send("Page.addScriptToEvaluateOnNewDocument", {"source": source})
        await tab.start(url)
        await window.send("Page.removeScriptToEvaluateOnNewDocument", script)
    except PageGone as error:
        raise Fault(f"the login could not be put into the agent's browser: {first_line(error)}") from error
