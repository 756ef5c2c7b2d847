"""Removes a browser's profile where Playwright does not, as when the browser or its driver is killed."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil
from playwright.async_api import CDPSession

from stepscope_adapters.system import temporary_folders

_PROFILE = re.compile(r"--user-data-dir=(/.*?/playwright_\w+_profile-\w+)")


@asynccontextmanager
async def removed_afterwards(session: CDPSession) -> AsyncIterator[psutil.Process | None]:
    """Yields the browser's process, if it can be seen. Leave the block once the browser is closed."""
    processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
    pid = next(process["id"] for process in processes if process["type"] == "browser")
    # A browser in a container, such as Flatpak's, gives a number that is another process's out here.
    browser = next((child for child in psutil.Process().children(recursive=True) if child.pid == pid), None)
    if browser is None:
        yield None
        return
    helpers = browser.children(recursive=True)
    async with temporary_folders.folder("stepscope-browser-") as folder:
        if profile := _PROFILE.search(" ".join(browser.cmdline())):
            temporary_folders.adopt(folder, Path(profile[1]))
        try:
            yield browser
        finally:
            # Helper processes outlive a killed browser briefly, and would write its profile anew.
            for helper in helpers:
                with suppress(psutil.Error):
                    helper.kill()
