"""This module starts one browser for a run, with a fresh context for each attempt."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from playwright.async_api import Browser, BrowserContext, Error, Playwright, async_playwright

from stepscope.data import Json
from stepscope.errors import Fault
from stepscope.kinds.browser.driver import MoreActions
from stepscope.suite.schema import USUAL_VIEWPORT, Viewport
from stepscope_adapters.chromium import executable, profiles
from stepscope_adapters.chromium.allowed_hosts import HostGuard, Hosts
from stepscope_adapters.chromium.page_memory import PageMemoryLimit
from stepscope_adapters.chromium.page_scripts import INSTRUMENTATION
from stepscope_adapters.chromium.tab import ChromiumTab
from stepscope_adapters.chromium.window import first_line
from stepscope_adapters.chromium.windows import Windows
from stepscope_adapters.system import temporary_folders

if TYPE_CHECKING:
    from stepscope_adapters.chromium.file_server import FileServer

T = TypeVar("T")

START_SECONDS = 90
CLOSE_SECONDS = 5

_FLAGS = (
    # All frames of a page share its process, so one session reaches them. Attempts still share none.
    "--disable-site-isolation-trials",
    # The GPU process is stopped when WebGL eats memory, and the browser must outlive that.
    "--disable-gpu-process-crash-limit",
    "--disable-smooth-scrolling",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
)


class Chromium:
    """`Chromium` is the browser of a run. It is started again if it dies, and serves the tasks' own sites."""

    def __init__(self, downloads: Path) -> None:
        """Each attempt's downloads get a folder in `downloads`."""
        self._downloads = downloads
        self._playwright: Playwright | None = None
        self._running: tuple[Browser, HostGuard] | None = None
        self._starting = asyncio.Lock()
        self._memory = PageMemoryLimit()
        self._profile = AsyncExitStack()
        self._sites: dict[Path, FileServer] = {}
        self._chores: set[asyncio.Task[Any]] = set()

    @staticmethod
    def prepare() -> str:
        return executable.version(executable.required())

    @classmethod
    @asynccontextmanager
    async def launch(cls) -> AsyncIterator["Chromium"]:
        async with temporary_folders.folder("stepscope-downloads-") as downloads:
            chromium = cls(downloads)
            try:
                await asyncio.shield(chromium._chore(chromium._browser()))
                yield chromium
            finally:
                await asyncio.shield(chromium._close())

    async def serve(self, folder: Path, private: Collection[Path] = ()) -> str:
        # Importing aiohttp is slow. Only a run with a site pays for it, and other attempts go on meanwhile.
        file_server = await asyncio.to_thread(import_module, "stepscope_adapters.chromium.file_server")
        folder = folder.resolve()
        if folder not in self._sites:
            if not folder.is_dir():
                raise Fault(f"cannot serve {folder}: no such folder")
            self._sites[folder] = file_server.FileServer(folder, private)
        return self._sites[folder].origin

    @asynccontextmanager
    async def open(
        self,
        url: str,
        *,
        allowed_hosts: Sequence[str] | None = None,
        ignore: Sequence[str] = (),
        storage_state: Json | None = None,
        more: MoreActions | None = None,
        viewport: Viewport = USUAL_VIEWPORT,
    ) -> AsyncIterator[ChromiumTab]:
        own = [site.origin for site in self._sites.values() if f"{url}/".startswith(f"{site.origin}/")]
        hosts = None if allowed_hosts is None else Hosts(allowed_hosts, own)
        downloads = Path(tempfile.mkdtemp(dir=self._downloads)) if more else None
        # Cancelling the attempt must not cancel this, or a context could be made that nobody closes.
        opening = self._chore(self._windows(hosts, downloads, viewport))
        try:
            tab = ChromiumTab(await asyncio.shield(opening), ignore, more)
            if storage_state:
                await tab.set_storage_state(storage_state)
            await tab.start(url)
            yield tab
        except Fault as fault:
            if "crashed" in str(fault) and (cause := self._memory.cause):
                raise Fault(f"the page was stopped: {cause}") from fault
            raise
        finally:
            await asyncio.wait([self._chore(_discard(opening, downloads))], timeout=CLOSE_SECONDS)

    def _chore(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    async def _windows(self, hosts: Hosts | None, downloads: Path | None, viewport: Viewport) -> Windows:
        """A second try is for a browser that has died without our hearing of it yet."""
        running = await self._browser()
        with suppress(Fault):
            return await _fresh(*running, hosts, downloads, viewport)
        return await _fresh(*await self._browser(suspect=running[0]), hosts, downloads, viewport)

    async def _browser(self, suspect: Browser | None = None) -> tuple[Browser, HostGuard]:
        async with self._starting:
            if self._running:
                browser, guard = self._running
                if browser.is_connected() and (
                    browser is not suspect or await _tried(lambda: guard.session.send("Browser.getVersion"))
                ):
                    return self._running
            await self._stop()
            self._running = await self._start()
            return self._running

    async def _start(self) -> tuple[Browser, HostGuard]:
        executable.required()  # A missing browser is bad input, and no fault.
        try:
            async with asyncio.timeout(START_SECONDS):
                self._playwright = await async_playwright().start()
                launching = profiles.launched(
                    self._playwright, _FLAGS, handle_sigint=False, handle_sigterm=False, handle_sighup=False
                )
                browser, session, _ = await self._profile.enter_async_context(launching)
                watching = asyncio.create_task(self._memory.watch(session))
                watching.add_done_callback(lambda done: done.cancelled() or done.exception())
                self._profile.callback(watching.cancel)
                return browser, HostGuard(session)
        except Exception as error:  # a driver that dies raises a bare Exception
            raise Fault(f"the browser did not start: {first_line(error)}") from error

    async def _stop(self) -> None:
        running, playwright = self._running, self._playwright
        self._running = self._playwright = None
        if running:
            await _tried(running[0].close)
        if playwright:
            await _tried(playwright.stop)
        await self._profile.aclose()

    async def _close(self) -> None:
        if self._chores:
            await asyncio.wait(self._chores, timeout=CLOSE_SECONDS)
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(self._stop(), *(asyncio.to_thread(site.close) for site in self._sites.values()))


async def _fresh(
    browser: Browser, guard: HostGuard, hosts: Hosts | None, downloads: Path | None, viewport: Viewport
) -> Windows:
    context: BrowserContext | None = None
    try:
        async with asyncio.timeout(START_SECONDS):
            context = await browser.new_context(
                viewport={"width": viewport.width, "height": viewport.height},
                locale="en-US",
                accept_downloads=downloads is not None,
                service_workers="block" if hosts else "allow",  # their requests belong to no frame
            )
            await context.add_init_script(INSTRUMENTATION)
            windows = Windows(context, guard, hosts, downloads)
            await windows.open_first()
            return windows
    except Exception as error:
        if context:
            await _tried(context.close)
        raise Fault(f"the browser opened no page: {first_line(error)}") from error


async def _discard(opening: Awaitable[Windows], downloads: Path | None) -> None:
    with suppress(Fault, Error):
        await _tried((await opening).close)
    if downloads:
        shutil.rmtree(downloads, ignore_errors=True)


async def _tried(call: Callable[[], Awaitable[object]]) -> bool:
    """Make a call to a browser that may be dead or frozen, and say whether it worked."""
    with suppress(Exception):
        await asyncio.wait_for(call(), CLOSE_SECONDS)
        return True
    return False
