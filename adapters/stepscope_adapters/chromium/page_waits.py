"""Waits for what an action set off, and no longer.

After each action, stepscope waits up to {NAVIGATION_SECONDS} seconds for a page and its scripts, and up to
{WORK_SECONDS} seconds for the requests, short timers and IndexedDB work that the action set off. Short CSS
animations are moved to their end. Polls, WebSocket replies, workers and timers of over a second are not
waited for; the model can `WAIT`.
"""

import asyncio
import time
from contextlib import suppress

from stepscope_adapters.chromium.allowed_hosts import scheme_refusal
from stepscope_adapters.chromium.window import Blocked, PageGone, Window
from stepscope_adapters.chromium.windows import Windows

NAVIGATION_SECONDS = 20.0
"""For a document to arrive, with the scripts and styles that hold it up."""
WORK_SECONDS = 4.0
"""For requests, timers and rendering in a document that has arrived."""
_DOWNLOAD_SECONDS = 0.5
_POLL_SECONDS = 0.01
_MAX_FAILURES = 300
MANY_FRAMES = 8
"""Of more than these, only those that the action reached are asked. The others tell as they are observed."""


class Settler:
    """`Settler` waits after an action until the page's navigation, requests and timers are done."""

    def __init__(self, windows: Windows) -> None:
        self._windows = windows
        self._endless: set[str] = set()
        """Requests that once outlasted the cap, such as long polls. They are not waited for again."""

    def would_wait_for(self, work: set[str]) -> bool:
        return not work <= self._endless

    async def settle(self, every_frame: bool = False) -> bool:
        """Returns whether a click was stopped because it would have landed on something else."""
        missed, failures = False, 0
        began = working_since = time.monotonic()
        with suppress(Blocked):
            while True:
                self._windows.signals.check()
                window = self._windows.current
                if self._travelling(window):
                    if time.monotonic() - began > NAVIGATION_SECONDS:
                        await self._give_up(window)
                        break
                    await window.next_document(_POLL_SECONDS)
                    working_since = time.monotonic()
                    continue
                try:
                    pending, miss = await self._pending(window, every_frame)
                except TimeoutError:
                    continue
                except PageGone:
                    # No event tells of the death of Playwright's driver: calls just keep failing.
                    if (failures := failures + 1) > _MAX_FAILURES:
                        self._windows.signals.fail("the connection to the browser was lost")
                    if failures > 1:  # The first is how a call ends when the next document has come.
                        await asyncio.sleep(_POLL_SECONDS)
                    continue
                failures = 0
                missed |= miss
                if self._travelling(window) or window is not self._windows.current:
                    continue
                if not pending:
                    break
                # A page whose scripts have yet to run shows controls that do nothing, or that it will hide.
                is_held_up = window.fetching and any(work.startswith("parse ") for work in pending)
                if is_held_up and time.monotonic() - began < NAVIGATION_SECONDS:
                    working_since = time.monotonic()
                    await asyncio.sleep(_POLL_SECONDS)
                if time.monotonic() - working_since > WORK_SECONDS:
                    self._endless |= {work for work in pending if " " in work}
                    break
        return missed

    def _travelling(self, window: Window) -> bool:
        return window.top in window.navigating or self._windows.opening

    async def _pending(self, window: Window, every_frame: bool) -> tuple[set[str], bool]:
        """Lets one frame be drawn, then names the work left. Names with an address hold a space."""
        asking = asyncio.ensure_future(window.call(window.top, "pending", True))
        asking.add_done_callback(lambda done: done.cancelled() or done.exception())
        # Chromium holds calls back while a navigation waits for its server.
        while not (await asyncio.wait([asking], timeout=0.25))[0]:
            if window.top in window.navigating:
                asking.cancel()
                raise TimeoutError
        replies = [asking.result()]
        if window.churn.addresses:  # Such a frame keeps the page from ever being loaded.
            replies[0]["work"] = [work for work in replies[0]["work"] if not work.startswith("load ")]
        inner = window.churn.steady(window.frames - window.navigating - {window.top})
        if len(window.frames) > MANY_FRAMES and not every_frame:
            inner &= window.acted_in | window.churn.young
        for reply in await asyncio.gather(
            *(window.call(frame, "pending", False) for frame in inner), return_exceptions=True
        ):
            if not isinstance(reply, BaseException):
                replies.append(reply)
        if url := replies[0]["stopped"]:
            window.signals.refuse(scheme_refusal(url))
        pending = {work for reply in replies for work in reply["work"]}
        pending |= {f"frame {frame}" for frame in window.churn.steady(window.navigating)}
        pending |= {
            f"GET {request.url.partition('?')[0]}"
            for request in window.fetching
            if not window.churns(request)
        }
        if not window.signals.refusal and time.monotonic() - window.dropped_at < _DOWNLOAD_SECONDS:
            pending.add("download")
        if window.signals.downloaded:
            pending.discard("download")
        return pending - self._endless, any(reply["missed"] for reply in replies)

    async def _give_up(self, window: Window) -> None:
        self._windows.signals.popups_due = 0
        self._windows.signals.refuse(f"the page did not load within {NAVIGATION_SECONDS:g} s")
        with suppress(PageGone):
            await window.send("Page.stopLoading")
        window.navigating.clear()
