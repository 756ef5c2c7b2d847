"""This module keeps the files that an attempt downloads, for its grader."""

import asyncio
from contextlib import suppress
from itertools import count
from pathlib import Path

from playwright.async_api import Download, Error

from stepscope.errors import Fault
from stepscope_adapters.chromium.window import Signals

DOWNLOAD_SECONDS = 30.0


class Downloads:
    """`Downloads` saves each file under its own name. Without a folder, it refuses them all."""

    def __init__(self, folder: Path | None, signals: Signals) -> None:
        self.folder = folder
        self.names: list[str] = []
        self._signals = signals
        self._saving: set[asyncio.Task[None]] = set()

    def begin(self, download: Download) -> None:
        self._signals.popups_due, self._signals.downloaded = 0, True
        if self.folder is None:
            self._signals.refuse("it starts a download, and files are not downloaded")
            return
        saving = asyncio.create_task(self._save(download, self.folder))
        self._saving.add(saving)
        saving.add_done_callback(self._saving.discard)

    async def finished(self) -> None:
        if self._saving:
            await asyncio.wait(self._saving)
        if self._signals.fault:
            raise Fault(self._signals.fault)

    async def _save(self, download: Download, folder: Path) -> None:
        try:
            async with asyncio.timeout(DOWNLOAD_SECONDS):
                failure = await download.failure()
            if failure:
                self._signals.refuse(f"the download of {download.suggested_filename} failed")
                return
            name = free_name(folder, download.suggested_filename)
            await download.save_as(folder / name)
            self.names.append(name)
        except TimeoutError:
            self._signals.refuse(f"the download did not end within {DOWNLOAD_SECONDS:g} s")
            with suppress(Error):
                await download.cancel()
        except (Error, OSError) as error:
            self._signals.fail(f"a download could not be kept: {error}")


def free_name(folder: Path, suggested: str) -> str:
    """A second `a.csv` is `a (1).csv`. The name is taken at once, since downloads may end together."""
    first = Path(Path(suggested).name or "download")
    for number in count():
        name = f"{first.stem} ({number}){first.suffix}" if number else first.name
        with suppress(FileExistsError):
            (folder / name).touch(exist_ok=False)
            break
    return name
