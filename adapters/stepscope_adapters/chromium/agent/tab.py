"""Our view of the pages that an agent drives. It reads them, and leaves all else to the agent."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Page

from stepscope.errors import Fault
from stepscope.kinds.browser.page import FinalPage
from stepscope.kinds.browser.page import Page as ObservedPage
from stepscope_adapters.chromium import screencast
from stepscope_adapters.chromium.agent.downloads import AgentDownloads
from stepscope_adapters.chromium.allowed_hosts import HostGuard
from stepscope_adapters.chromium.tab import ChromiumTab
from stepscope_adapters.chromium.window import Blocked, Window
from stepscope_adapters.chromium.windows import Windows

_ATTACH_SECONDS = 5


class AgentWindows(Windows):
    """All pages of the browser. The one in front is the one that was last opened or acted on."""

    def __init__(
        self, context: BrowserContext, session: CDPSession, on_page: Callable[[str], Awaitable[None]]
    ) -> None:
        """`on_page` is told the target id of each new page."""
        super().__init__(context, HostGuard(session), None)
        self._on_page = on_page
        self.used: set[str] = set()
        """The target ids of the pages that the agent has acted on."""

    async def open_first(self) -> None:
        await self._attach(self._context.pages[0] if self._context.pages else await self._context.new_page())
        self._context.on("page", self._opened)
        self._context.on("requestfailed", self._failed)
        # Without a listener Playwright would dismiss each dialog, which is the agent's to answer.
        self._context.on("dialog", self.signals.show)
        self._context.on("close", lambda _: self.signals.fail("the browser crashed or was closed"))

    @property
    def open(self) -> list[Window]:
        return [window for window in self._stack if not window.page.is_closed()]

    @property
    def current(self) -> Window:
        """Frameworks keep blank tabs of their own, which say nothing about the task."""
        last = super().current
        return next((window for window in reversed(self._stack) if window.page.url != "about:blank"), last)

    def bring_forward(self, target: str | None) -> None:
        self._stack.sort(key=lambda window: window.top == target)

    async def wait_for(self, target: str | None) -> None:
        """The agent may learn of a new page before we do. Each target is waited for only once."""
        if target and target not in self.used:
            with suppress(TimeoutError):
                async with asyncio.timeout(_ATTACH_SECONDS):
                    while all(window.top != target for window in self._stack):
                        await asyncio.sleep(0.01)

    def forget(self, targets: Collection[str]) -> None:
        """These pages are being closed, which Playwright reports only later."""
        self._stack = [window for window in self._stack if window.top not in targets]

    async def _attach(self, page: Page) -> Window:
        window = await super()._attach(page)
        window.on("Page.javascriptDialogClosed", self._dialog_closed)
        page.on("close", self._dialog_closed_with)
        await self._on_page(window.top)
        return window

    def _dialog_closed(self, _event: object) -> None:
        self.signals.dialog = None

    def _dialog_closed_with(self, page: Page) -> None:
        if self.signals.dialog and self.signals.dialog.page is page:
            self.signals.dialog = None


@dataclass(frozen=True)
class _ClosedPage:
    final: FinalPage
    page: ObservedPage
    screenshot: bytes | None


class AgentTab(ChromiumTab):
    """A tab that also keeps the last page for the grader if the agent closes it, as many do when done."""

    def __init__(
        self,
        windows: AgentWindows,
        ignore: Sequence[str],
        selectors: Sequence[str],
        downloads: AgentDownloads,
    ) -> None:
        super().__init__(windows, ignore)
        self.windows, self._selectors, self._downloads = windows, selectors, downloads
        self._closed: _ClosedPage | None = None

    @property
    def downloads(self) -> Path:
        return self._downloads.folder

    @property
    def _kept(self) -> _ClosedPage | None:
        """The closed page stands in until the agent is on one that it has acted on."""
        return None if self.windows.open and self.windows.current.top in self.windows.used else self._closed

    async def keep_before_closing(self) -> None:
        """Called before the page in front is closed."""
        if self._kept is None:
            final = await self._settled_final(self._selectors)
            self._closed = _ClosedPage(final, await self.observe(), await self.screenshot())

    async def observe(self) -> ObservedPage:
        self._dialog = None  # The agent may have answered the last one.
        return kept.page if (kept := self._kept) else await super().observe()

    async def screenshot(self, *, for_model: bool = False) -> bytes | None:
        return kept.screenshot if (kept := self._kept) else await super().screenshot(for_model=for_model)

    async def film(self) -> AsyncIterator[bytes]:
        """An agent may close its only page and open another."""
        while not self._signals.fault:
            async for frame in super().film():
                yield frame
            await asyncio.sleep(screencast.FRAME_SECONDS)

    async def evaluate(self, expression: str) -> Any:
        return await super().evaluate(expression) if self.windows.open else None

    async def final(self, selectors: Sequence[str]) -> FinalPage:
        final = kept.final if (kept := self._kept) else await self._settled_final(selectors)
        await self._downloads.collect()
        return final

    async def _settled_final(self, selectors: Sequence[str]) -> FinalPage:
        """A script may end right after its last click, with the page still at work."""
        with suppress(Blocked):
            self._signals.popups_due = 0
            await self._settler.settle(every_frame=True)
        self._dialog = None
        return await super().final(selectors)

    async def _leave_dead_end(self) -> None:
        """The agent finds its own way back from an error page."""

    def check(self) -> None:
        if self._signals.fault:
            raise Fault(self._signals.fault)
