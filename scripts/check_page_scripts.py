"""Checks the JavaScript that runs in pages, with Deno's type checker, linter and formatter.

`make lint` runs this. `.venv/bin/deno fmt` mends the format.
"""

import os
import subprocess
import sys
from pathlib import Path

from deno import find_deno_bin

from stepscope_adapters.chromium import page_scripts

ROOT = Path(__file__).parent.parent
STORED_PAGE = ROOT / "engine/stepscope/kinds/browser/stored_page.js"
GUARD = ROOT / "adapters/stepscope_adapters/benchmarks/webarena_infinity/guard.js"
# Deno asks no server for updates, and sends no telemetry.
SETTINGS = {"DENO_NO_UPDATE_CHECK": "1", "OTEL_DENO": "false", "NO_COLOR": "1", "RUST_BACKTRACE": "0"}


def problems(folder: Path, *others: Path) -> list[str]:
    """Check the modules in `folder`, and some `others` that stand alone."""
    files = sorted(folder.glob("*.js"))
    for command in (["check", "--no-remote", "--no-npm"], ["lint"], ["fmt", "--check"]):
        arguments = [find_deno_bin(), *command, "--quiet", "--config", ROOT / "deno.jsonc", *files, *others]
        done = subprocess.run(arguments, env=os.environ | SETTINGS, capture_output=True, text=True)
        if done.returncode:
            return [done.stdout + done.stderr]
    linked = {name for entry in page_scripts.ENTRIES for name in page_scripts.modules(folder / entry)}
    return [f"{file}: no module imports it" for file in files if file.name not in linked]


if __name__ == "__main__":
    sys.exit("\n".join(problems(page_scripts.FOLDER, STORED_PAGE, GUARD)) or 0)
