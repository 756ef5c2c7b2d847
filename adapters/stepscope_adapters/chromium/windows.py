"""This module tracks the pages of one context: the first, and the pop-ups and tabs opened over it."""

import asyncio
from contextlib import suppress
from pathlib import Path

from playwright.async_api import BrowserContext, Dialog, Error, Page, Request

from stepscope.errors import Fault
from stepscope_adapters.chromium.allowed_hosts import HostGuard, Hosts
from stepscope_adapters.chromium.downloads import Downloads
from stepscope_adapters.chromium.traffic import Traffic
from stepscope_adapters.chromium.window import Signals, Window


class Windows:
    """`Windows` is the stack of one attempt's open pages. The newest, or the one switched to, is in front."""

    def __init__(
        self, context: BrowserContext, guard: HostGuard, hosts: Hosts | None, downloads: Path | None = None
    ) -> None:
        self.hosts = hosts
        self.signals = Signals()
        self.traffic = Traffic(context)
        self.downloads = Downloads(downloads, self.signals)
        self._context = context
        self._guard = guard
        self._id = ""
        self._stack: list[Window] = []
        self._opened_order: list[Window] = []
        self._attaching: set[Page] = set()
        self._known: set[str] = set()
        self._closing: set[asyncio.Task[None]] = set()

    async def open_first(self) -> None:
        window = await self._attach(await self._context.new_page())
        target = await window.send("Target.getTargetInfo")
        self._id = target["targetInfo"]["browserContextId"]
        await self._guard.watch(self._id, self)
        self._context.on("page", self._opened)
        self._context.on("requestfailed", self._failed)
        self._context.on("dialog", self._asked)
        self._context.on("close", lambda _: self.signals.fail("the browser crashed or was closed"))

    async def close(self) -> None:
        self._guard.tabs.pop(self._id, None)
        self.signals.fail("the tab is closed")
        await self._context.close()

    @property
    def current(self) -> Window:
        self._stack = [window for window in self._stack if not window.page.is_closed()]
        if not self._stack:
            raise Fault(self.signals.fault or "the page was closed, or the browser crashed")
        return self._stack[-1]

    @property
    def in_popup(self) -> bool:
        return self.current is not next(window for window in self._opened_order if window in self._stack)

    @property
    def others(self) -> list[Window]:
        """The tabs behind the one in front, in the order in which they were opened."""
        current = self.current
        return [window for window in self._opened_order if window in self._stack and window is not current]

    async def switch_to(self, window: Window) -> None:
        self._stack.sort(key=lambda each: each is window)
        await window.send("Page.bringToFront")

    @property
    def opening(self) -> bool:
        return self.signals.popups_due > 0 or bool(self._attaching)

    def begin(self) -> None:
        """Forget what happened before this action."""
        self.signals.refusal = None
        self.signals.popups_due = 0
        self.signals.downloaded, self.signals.chooser = False, None
        self._known = {frame for window in self._stack for frame in window.frames}
        self.current.fetching.clear()
        self.current.acted_in.clear()
        self.current.churn.begin_action()

    def owns(self, frame: str) -> bool:
        return any(frame in window.frames for window in self._stack)

    def turned_away(self, frame: str, why: str) -> None:
        # A frame that a new page embeds just stays empty: the action itself was in order.
        if frame in self._known or any(frame == window.top for window in self._stack):
            self.signals.refuse(why)
        elif not self.owns(frame):
            self.signals.refuse(why)
            self.signals.popups_due -= 1
            closing = asyncio.create_task(self._close_target(frame))
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    async def _close_target(self, target: str) -> None:
        with suppress(Error):
            await self._guard.session.send("Target.closeTarget", {"targetId": target})

    async def _attach(self, page: Page) -> Window:
        page.on("crash", lambda _: self.signals.fail("the page crashed"))
        page.on("download", self.downloads.begin)
        window = Window(page, await self._context.new_cdp_session(page), self.signals)
        await window.attach()
        self._stack.append(window)
        self._opened_order.append(window)
        return window

    async def _opened(self, page: Page) -> None:
        self._attaching.add(page)
        self.signals.popups_due = max(0, self.signals.popups_due - 1)
        with suppress(Error):  # it closed itself at once
            await self._attach(page)
        self._attaching.discard(page)

    async def _failed(self, request: Request) -> None:
        """A new tab whose address has no content never gets a document, and so is never announced."""
        if not self.signals.popups_due or not request.is_navigation_request():
            return
        with suppress(Error):
            if (response := await request.response()) and response.status in (204, 205):
                self.signals.popups_due = max(0, self.signals.popups_due - 1)

    async def _asked(self, dialog: Dialog) -> None:
        if dialog.type != "beforeunload":
            self.signals.show(dialog)
            return
        with suppress(Error):  # the model has already chosen to leave
            await dialog.accept()
