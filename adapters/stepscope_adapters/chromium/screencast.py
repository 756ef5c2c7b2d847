"""This module films whichever page is in front. It has its own sessions, so it never holds up an action."""

import asyncio
import base64
from collections.abc import AsyncIterator
from contextlib import suppress

from playwright.async_api import CDPSession, Page

from stepscope.data import Json
from stepscope.errors import Fault
from stepscope_adapters.chromium.windows import Windows

FRAME_SECONDS = 1 / 12
_JPEG = {"format": "jpeg", "quality": 60}
_ANSWER_SECONDS = 1
_RETRY_SECONDS = 0.5


async def film(windows: Windows) -> AsyncIterator[bytes]:
    """Ends when the tab does."""
    with suppress(Fault):
        while not windows.signals.fault:
            page = windows.current.page
            try:
                cast = await _Screencast.start(page)
                while windows.current.page is page:
                    if frame := await cast.next():
                        yield frame
                        await asyncio.sleep(FRAME_SECONDS)
                await cast.stop()
            except Exception:  # the page closed, hangs or shows a dialog; a dead driver raises a bare one
                await asyncio.sleep(_RETRY_SECONDS if windows.current.page is page else 0)


class _Screencast:
    """Chromium encodes a frame only while few are unanswered, so answering late is what bounds the cost."""

    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self._arrived: asyncio.Queue[Json] = asyncio.Queue()
        self._unanswered: list[int] = []
        self._behind = False
        self._last = ""
        session.on("Page.screencastFrame", self._arrived.put_nowait)

    @classmethod
    async def start(cls, page: Page) -> "_Screencast":
        cast = cls(await page.context.new_cdp_session(page))
        await cast._session.send("Page.startScreencast", _JPEG)
        return cast

    async def stop(self) -> None:
        async with asyncio.timeout(_ANSWER_SECONDS):
            await self._session.detach()

    async def next(self) -> bytes | None:
        """The newest picture, or None if there is no new one soon."""
        if self._unanswered:
            await self._session.send("Page.screencastFrameAck", {"sessionId": self._unanswered.pop()})
        frames = []
        with suppress(TimeoutError):
            async with asyncio.timeout(FRAME_SECONDS):  # `wait_for` may swallow the attempt's cancellation
                frames.append(await self._arrived.get())
        frames += [self._arrived.get_nowait() for _ in range(self._arrived.qsize())]
        self._unanswered += [frame["sessionId"] for frame in frames]
        self._behind |= len(self._unanswered) > 1
        if self._behind and not frames and not self._unanswered:
            # The end of a movement may have been dropped. Starting again brings the page as it is now.
            self._behind = False
            await self._session.send("Page.stopScreencast")
            await self._session.send("Page.startScreencast", _JPEG)
        if not frames or frames[-1]["data"] == self._last:
            return None
        self._last = frames[-1]["data"]
        return base64.b64decode(self._last)
