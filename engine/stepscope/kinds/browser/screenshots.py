"""This module takes the pictures of a browser attempt: one per step, the screencast, and the last page."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from stepscope.attempt.context import AttemptContext
from stepscope.data import Blob
from stepscope.errors import StopAttempt
from stepscope.kinds.browser.driver import Tab
from stepscope.log import events as ev

_LAST_PICTURE_SECONDS = 2
_STILL_SECONDS = 0.05


class Screenshots:
    """Takes a tab's screenshots and screencast, as far as the run asks for them."""

    def __init__(self, attempt: AttemptContext, tab: Tab) -> None:
        self._attempt, self._tab = attempt, tab
        self.up_to_date = False
        """Whether nothing was done to the page since its last picture."""

    @asynccontextmanager
    async def taking(self) -> AsyncIterator[None]:
        """Takes the step's picture during the block, and then waits for it off the clock."""
        if not self._attempt.suite.run.screenshots:
            yield
            return
        picture = asyncio.create_task(self._picture())
        try:
            yield
            with self._attempt.clock.paused():
                await picture
        finally:
            picture.cancel()

    async def _picture(self) -> None:
        if jpeg := await self._tab.screenshot():
            self._attempt.emit(ev.ScreenshotTaken(screenshot=Blob(jpeg)))
            self.up_to_date = True

    @asynccontextmanager
    async def filming(self) -> AsyncIterator[None]:
        """Keeps the screencast if one is wanted, and a picture of the last page."""
        filming = asyncio.create_task(self._film())
        try:
            yield
        except StopAttempt:
            await self._last_picture()
            raise
        else:
            await self._last_picture()
        finally:
            filming.cancel()

    async def _film(self) -> None:
        attempt = self._attempt
        if attempt.suite.run.film:
            async for jpeg in self._tab.film():
                attempt.emit(ev.Filmed(frame=Blob(jpeg)))
                # A recording leaves out holds and pacing, so their frames would only fill the store.
                shown = attempt.clock.now()
                while attempt.clock.now() == shown:
                    await asyncio.sleep(_STILL_SECONDS)

    async def _last_picture(self) -> None:
        attempt, run = self._attempt, self._attempt.suite.run
        if (run.screenshots or run.film) and not self.up_to_date:
            with attempt.clock.paused(), suppress(TimeoutError):
                async with asyncio.timeout(_LAST_PICTURE_SECONDS):
                    if jpeg := await self._tab.screenshot():
                        attempt.emit(ev.Filmed(frame=Blob(jpeg)))
