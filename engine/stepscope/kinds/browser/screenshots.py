"""This module takes the pictures of a browser attempt: one per step, the screencast, and the last page."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from stepscope.attempt.context import AttemptContext
from stepscope.data import Blob, Json
from stepscope.errors import StopAttempt
from stepscope.kinds.browser.driver import Tab
from stepscope.kinds.browser.page import Page
from stepscope.log import events as ev
from stepscope.models.images import MarkedScreenshot, WithScreenshot

_LAST_PICTURE_SECONDS = 2
_STILL_SECONDS = 0.05


class Screenshots:
    """Takes a tab's screenshots and screencast, as far as the run asks for them."""

    def __init__(self, attempt: AttemptContext, tab: Tab, *, for_model: bool = False) -> None:
        self._attempt, self._tab, self._for_model = attempt, tab, for_model
        self._marked: MarkedScreenshot | None = None
        self.up_to_date = False
        """Whether nothing was done to the page since its last picture."""

    @asynccontextmanager
    async def taking(self, page: Page) -> AsyncIterator[None]:
        """Takes the step's picture during the block, and then waits for it off the clock.

        One that a model needs is taken first, as a part of observing.
        """
        if self._for_model:
            await self._take_for_model(page)
        if self._for_model or not self._attempt.suite.run.screenshots:
            yield
            return
        picture = asyncio.create_task(self._picture())
        try:
            yield
            with self._attempt.clock.paused():
                await picture
        finally:
            picture.cancel()

    def added_to(self, content: Json) -> Json:
        """A state or a helper's request, with the step's picture if a model needs one."""
        return WithScreenshot(content, self._marked) if self._marked else content

    async def _take_for_model(self, page: Page) -> None:
        from stepscope.kinds.browser.marks import marked  # Few runs need Pillow, which is slow to import.

        attempt, jpeg = self._attempt, await self._tab.screenshot(for_model=True)
        self._marked = await asyncio.to_thread(marked, jpeg, page.elements) if jpeg else None
        if self._marked is None:
            attempt.notice(
                f"{attempt.planned.model} got no screenshot at some steps, "
                "where the page showed a secret or a native dialog, or was not drawn in time",
                changes_results=True,
            )
        elif attempt.suite.run.screenshots:
            attempt.emit(ev.ScreenshotTaken(screenshot=Blob(self._marked.jpeg)))
            self.up_to_date = True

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
