"""Drives the monitor through Textual's pilot, and reads what is on the screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from stepscope_tui.monitor.app import Monitor

WIDE, NARROW = (160, 48), (80, 24)


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    def screen(self):
        return "\n".join(self.lines())

    def line(self, words):
        return next(line for line in self.lines() if words in line)

    async def until(self, condition, what="the condition"):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, f"never saw {what}:\n{self.screen()}"
            await asyncio.sleep(0.02)

    async def sees(self, *words, no=()):
        def shown():
            screen = self.screen()
            return all(word in screen for word in words) and not any(word in screen for word in no)

        await self.until(shown, f"{words} without {no}")

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def click(self, words):
        await self.sees(words)
        line = self.line(words)
        await self.pilot.click(offset=(line.index(words), self.lines().index(line)))

    async def exits(self):
        await self.until(lambda: self.app.return_code is not None, "the exit")
        assert self.app.return_code == 0


@asynccontextmanager
async def monitor(db, size=WIDE, **opening):
    app = Monitor(db, **opening)
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(app, pilot)
        await user.sees("q quit")
        yield user
