"""Loads one page, and watches it for errors and movement.

The page's timers and animation frames run on a clock that is advanced from here, so what is seen does not
depend on how busy the machine is. CSS and SVG animations keep real time.
"""

import asyncio
import re
import time
from collections.abc import Callable

from playwright.async_api import ConsoleMessage, Error, Frame, Page, Route

from stepscope_adapters.chromium.artifacts import security_policy

ADDRESS = "https://artifact.invalid/"
TICK_MS = 100
# The pictures are close together at first, since a falling body soon leaves the screen.
PICTURES_AT_MS = (100, 200, 300, 400, 500, 700, 1000, 1300, 1600, 2100, 2600, 3100)
WATCHED_FOR_ERRORS_MS = 2000
# One change may be no more than a late first drawing.
CHANGES_NEEDED = 2

# Nobody reads the console, and a flood of it would stall the browser's driver.
_MUTE = "for (const name in console) if (console[name] instanceof Function) console[name] = () => {};"

# The clock stands still within a frame, which would turn a wait on it, such as "step for 8 ms", into an
# endless loop. So a script that keeps asking sees real time pass. A new File's date is the real time.
_LET_WAITS_END = """for (const clock of [Date, performance]) {
  const stopped = clock.now.bind(clock), real = () => new File([], "").lastModified;
  let asked = 0, since;
  clock.now = () => {
    if (!asked++) queueMicrotask(() => (asked = 0));
    if (asked === 10) since = real();
    return stopped() + (asked > 10 ? real() - since : 0);
  };
}"""

# A still page that fades in does not animate, and a drawing below the fold may.
_GET_READY = """() => {
  for (const animation of document.getAnimations()) {
    const brief = animation.effect.getComputedTiming().endTime <= 2000;
    if (brief && animation.playbackRate) animation.finish();
  }
  const area = (element) => element.clientWidth * element.clientHeight;
  const [largest] = [...document.querySelectorAll("canvas, svg")].sort((a, b) => area(b) - area(a));
  largest?.scrollIntoView({ block: "nearest", behavior: "instant" });
}"""

_BLOCKED_SCRIPT = re.compile(r"(?:load|Loading) the script '([^']*)'")


class RenderObserver:
    """`RenderObserver` loads one artifact, and notes its errors and whether it moves."""

    def __init__(self, page: Page, content: bytes, beat: Callable[[], None]) -> None:
        self._page, self._beat = page, beat
        self._unsent: bytes | None = content
        self._changes = 0
        self.error: str | None = None
        self.cut_short: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        """Done once the page is gone: with the cause if it crashed, or None if it left."""

    @property
    def moved(self) -> bool:
        return self._changes >= CHANGES_NEEDED

    async def run(self) -> None:
        try:
            await self._load()
            await self._play()
        except Error:
            # A crash or a navigation breaks the call under way a moment before it is reported.
            await asyncio.wait([self.cut_short], timeout=2)
            raise

    async def _load(self) -> None:
        page = self._page
        page.once("pageerror", lambda error: self._note(f"{error.name or 'thrown'}: {error.message}"))
        page.once("crash", lambda _: self._halt("it crashed the browser, most likely for want of memory"))
        page.on("framenavigated", self._navigated)
        page.on("console", self._heard)
        await page.context.route("**/*", self._answer)
        await page.context.add_init_script(_MUTE)
        await page.clock.pause_at(time.time() + 3600)  # it refuses a time that has passed
        await page.context.add_init_script(_LET_WAITS_END)
        self._beat()
        await page.goto(ADDRESS, wait_until="commit")
        # This polls instead of waiting for the load event, which a page can cancel.
        while await page.evaluate("document.readyState") != "complete":
            await asyncio.sleep(0.02)

    async def _play(self) -> None:
        began, last = time.monotonic(), None
        for elapsed in range(TICK_MS, PICTURES_AT_MS[-1] + 1, TICK_MS):
            if self.moved and elapsed > WATCHED_FOR_ERRORS_MS:
                return
            await self._tick()
            if elapsed in PICTURES_AT_MS and not self.moved:
                if last is None:
                    await self._page.evaluate(_GET_READY)
                await asyncio.sleep(began + elapsed / 1000 - time.monotonic())
                picture = await self._page.screenshot(caret="hide")
                self._changes += last not in (None, picture)
                last = picture
                self._beat()

    async def _tick(self) -> None:
        try:
            await self._page.clock.run_for(TICK_MS)
        except Error as error:  # the clock hands on what a timer of the page throws
            if "has been closed" in error.message:
                raise
            self._note(error.message.removeprefix("Clock.run_for: "))
        self._beat()

    async def _answer(self, route: Route) -> None:
        content, self._unsent = self._unsent, None
        if content is not None:
            await route.fulfill(
                body=content, content_type="text/html; charset=utf-8", headers=security_policy.HEADERS
            )
        elif route.request.is_navigation_request():
            self._left()

    def _navigated(self, frame: Frame) -> None:
        if frame.parent_frame is None and not frame.url.startswith(ADDRESS):
            self._left()

    def _heard(self, message: ConsoleMessage) -> None:
        if blocked := _BLOCKED_SCRIPT.search(message.text):
            self._note(f"it needs the script {blocked[1]}, and there is no network")

    def _note(self, error: str) -> None:
        self.error = self.error or error.partition("\n")[0][:300]

    def _left(self) -> None:
        self._note("it tried to leave for another page")
        self._halt(None)

    def _halt(self, cause: str | None) -> None:
        if not self.cut_short.done():
            self.cut_short.set_result(cause)
