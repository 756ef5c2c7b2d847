"""Drives the monitor through Textual's pilot, and reads what is on the screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual._context import visible_screen_stack
from textual.events import Key

from stepscope_tui.monitor.actions import ACTIONS
from stepscope_tui.monitor.app import Monitor

WIDE, NARROW = (160, 48), (80, 24)
PATIENCE = 30
DIALOG_SCOPES = {
    "Picker": ["picking"],
    "Prompt": ["picking"],
    "Confirm": ["asking"],
    "LeaveDialog": ["leaving"],
}


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot
        self.used = set()
        """Each action and key that was pressed while the key was bound to it, and it worked."""

    def lines(self):
        visible_screen_stack.set(self.app._background_screens)  # what shows around a dialog
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    def screen(self):
        return "\n".join(self.lines())

    def line(self, words):
        return next(line for line in self.lines() if words in line)

    def working_actions(self):
        return {action.name for action in self.app.screen.working_actions()}

    async def until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"never saw {what}:\n{self.screen()}"
            await asyncio.sleep(0.02)

    async def sees(self, *words, no=()):
        def shown():
            screen = self.screen()
            return all(word in screen for word in words) and not any(word in screen for word in no)

        await self.until(shown, f"{words} without {no}")

    async def press(self, *keys):
        for key in keys:
            await self._settled()
            await self.until(self._is_laid_out, "the layout")
            screen = self.app.screen
            if key in screen.active_bindings:
                scopes = getattr(screen, "scopes", None) or DIALOG_SCOPES.get(type(screen).__name__, ())
                self.used |= {
                    (each, key)
                    for each in ACTIONS
                    if each.scope in scopes and key in each.keys and screen.check_action(each.name, ())
                }
            self.app.post_message(Key(key, key if len(key) == 1 else None))
        await self._settled()

    async def type(self, words):
        """At once, as a paste without brackets would arrive, and then enter."""
        for character in words:
            self.app.post_message(Key(character if character.isalnum() else "other", character))
        await self.press("enter")

    async def does(self, *moves):
        """Each move is keys, and then what must be on the screen."""
        for keys, *words in moves:
            await self.press(*keys.split())
            await self.sees(*words)

    async def _settled(self):
        # Not the pilot's own wait, which is for an idle processor and so is long on a busy machine.
        if self.app.return_code is None:
            await self.pilot._wait_for_screen()
            await self.pilot._wait_for_screen()

    def _is_laid_out(self):
        # `lines` shows new text before Textual has measured it, and until then it cannot be scrolled.
        return self.app.return_code is not None or not self.app.screen._layout_required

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
