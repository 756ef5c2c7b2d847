"""Brings the files that an outside agent downloads out of its browser's sandbox, for the grader."""

import asyncio
import json
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from stepscope.data import Json
from stepscope.errors import Fault
from stepscope.kinds.coding.workspace import AgentSandbox
from stepscope_adapters.chromium.agent.commands import well_formed
from stepscope_adapters.chromium.agent.pipe import DebuggingPipe
from stepscope_adapters.chromium.downloads import DOWNLOAD_SECONDS, free_name
from stepscope_adapters.system.threads import in_thread

_POLL_SECONDS = 0.05


class AgentDownloads:
    """`AgentDownloads` copies each finished download into `folder`, under its own name."""

    def __init__(self, sandbox: AgentSandbox, folder: Path) -> None:
        self.folder, self._saved = folder, sandbox.home / "downloads"
        self.behavior: Json = {
            "behavior": "allowAndName",
            "downloadPath": f"{sandbox.variables['HOME']}/downloads",
            "eventsEnabled": True,
        }
        """What the browser is told, also where the agent asks for a folder that the browser cannot see."""
        self._under_way: dict[str, str] = {}
        self._finished: dict[str, str] = {}

    async def watch(self, pipe: DebuggingPipe) -> None:
        connection = await pipe.connect(None, self._receive)
        connection.send({"id": 1, "method": "Browser.setDownloadBehavior", "params": self.behavior})

    async def collect(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(DOWNLOAD_SECONDS):
                while self._under_way:
                    await asyncio.sleep(_POLL_SECONDS)
        finished, self._finished = self._finished, {}
        for guid, name in finished.items():
            try:
                await in_thread(partial(self._copy, guid, name))
            except OSError as error:
                raise Fault(f"a download could not be kept: {error}") from error

    def _copy(self, guid: str, name: str) -> None:
        if (file := self._saved / guid).is_file() and file.resolve().parent == self._saved.resolve():
            shutil.copyfile(file, self.folder / free_name(self.folder, name))

    def _receive(self, message: bytes | None) -> None:
        match json.loads(message) if message else None:
            case None:
                self._under_way.clear()
            case {"method": "Browser.downloadWillBegin", "params": {"guid": guid, "suggestedFilename": name}}:
                self._under_way[guid] = well_formed(name)
            case {"params": {"guid": guid, "state": "completed" | "canceled"}} if guid in self._under_way:
                self._finished[guid] = self._under_way.pop(guid)
