"""This module defines the keys that move from step to step, on every screen that shows steps."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from stepscope_tui.monitor.screens.base import StoreScreen
from stepscope_tui.monitor.screens.input_dialogs import Prompt
from stepscope_tui.monitor.state.step_view import StepView

_JUMP = 10


class SteppingScreen(StoreScreen):
    """A stepping screen is at one step of some attempts, and has the keys that go to another."""

    @property
    def shown(self) -> list[StepView]:
        raise NotImplementedError

    @property
    def n(self) -> int:
        raise NotImplementedError

    def action_go_to(self, n: int) -> None:
        raise NotImplementedError

    def read_whole(self) -> None:
        """Finish reading the attempts, if they are read in parts."""

    @property
    def steps(self) -> int:
        return max((len(step_view.steps) for step_view in self.shown), default=0)

    @property
    def has_steps(self) -> bool:
        return self.steps > 0

    @property
    def may_edit(self) -> bool:
        return any(step_view.may_edit for step_view in self.shown)

    def action_next_step(self) -> None:
        self.action_go_to(self.n + 1)

    def action_previous_step(self) -> None:
        self.action_go_to(self.n - 1)

    def action_ten_on(self) -> None:
        self.action_go_to(self.n + _JUMP)

    def action_ten_back(self) -> None:
        self.action_go_to(self.n - _JUMP)

    def action_first_step(self) -> None:
        self.action_go_to(1)

    def action_last_step(self) -> None:
        self.action_go_to(self.steps)

    def action_ask_step(self) -> None:
        def typed(answer: str | None) -> None:
            if answer and answer.strip().isdecimal() and len(answer) < 20:
                self.action_go_to(int(answer))
            elif answer:
                self.say(f"“{answer}” is no step's number.", "warning")

        self.read_whole()
        self.app.push_screen(Prompt("GO TO STEP", f"1 to {self.steps:,}"), typed)

    def action_next_edit(self, by: int = 1) -> None:
        self.read_whole()
        edits = sorted({n for step_view in self.shown for n in step_view.edits})
        self.jump(edits, by, "No step has made an edit.")

    def action_previous_edit(self) -> None:
        self.action_next_edit(-1)

    def jump(self, steps: Sequence[int], by: int, none: str) -> None:
        """Go to the next or previous of some steps, which are in order. Past the last comes the first."""
        if steps:
            index = bisect_right(steps, self.n) if by > 0 else bisect_left(steps, self.n) - 1
            self.action_go_to(steps[index % len(steps)])
        else:
            self.say(none)
