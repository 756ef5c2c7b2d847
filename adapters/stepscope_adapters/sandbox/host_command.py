"""Runs a suite's own command on this machine, outside any sandbox."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from stepscope.kinds.coding.workspace import CommandResult
from stepscope_adapters.sandbox import process


async def run(command: str, folder: Path, variables: Mapping[str, str], seconds: float) -> CommandResult:
    """It gets the user's environment. Where that has no `python`, it finds the one that runs stepscope."""
    env = {**os.environ, **variables}
    env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), str(Path(sys.executable).parent)])
    return await process.run(["bash", "-c", command], folder, env, seconds, None, apart=True)
