"""This module tracks the place in a transcript, and lays out only the steps around it."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Generic, TypeVar

from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline
from stepscope_tui.monitor.state.step_view import StepView

R = TypeVar("R")
Place = tuple[int, int]
"""A part of the transcript, and a row in it. Part 0 is the task, and the last is the end."""

_KEPT_PARTS = 200


class Transcript(Generic[R]):
    """`Transcript` is a window on a whole attempt as one text.

    It never counts the rows before the window, so its cost does not grow with the attempt.
    """

    def __init__(
        self,
        timeline: AttemptTimeline,
        n: int | None,
        draw: Callable[[StepView, int, bool, int], Sequence[R]],
    ) -> None:
        """It opens on step `n`, or follows the end. `draw` takes a part, if it is unfolded, and a width."""
        self.timeline, self._draw = timeline, draw
        self._drawn = lru_cache(_KEPT_PARTS)(self._lay_out)
        self.width, self.height = 80, 24
        self.all_unfolded = False
        self._toggled: set[int] = set()
        self.following = n is None
        self.n = n or self.steps
        """The step that keys act on. It is always in the window."""
        self._top: Place = (self.n if self.n > 1 else 0, 0)

    @property
    def step_view(self) -> StepView:
        return self.timeline.on(None)

    @property
    def steps(self) -> int:
        return len(self.step_view.steps)

    def window(self, width: int, height: int) -> list[tuple[int, R]]:
        """Return the rows in view, each with its part."""
        self.width, self.height = width, height
        if self.following:
            self._top, self.n = (self.steps + 1, 0), self.steps
        self._settle()
        return [(n, self._part(n)[row]) for n, row in self._places()]

    def go_to(self, n: int, row: int = 0) -> None:
        self.following, self.n = False, max(min(1, self.steps), min(n, self.steps))
        self._top = self.n, row
        if self.n <= 1 and not row:
            self._top = (0, 0) if len(self._part(0)) < self.height // 2 else self._top

    def scroll(self, rows: int) -> None:
        self._settle()
        before, self.following = self._top, False
        self._top = self._moved(self._top, rows)
        self._settle()
        if self._top == before:  # at either end the selection moves on alone
            self.n = max(min(0, self.steps), min(self.n + (1 if rows > 0 else -1), self.steps))
        shown = [n for n, _ in self._places()]
        self.n = min(max(self.n, shown[0]), shown[-1], self.steps)

    def is_unfolded(self, n: int) -> bool:
        return self.all_unfolded != (n in self._toggled)

    def toggle(self) -> None:
        self._toggled ^= {self.n}
        self._keep_selection()

    def toggle_all(self) -> None:
        self.all_unfolded, self._toggled = not self.all_unfolded, set()
        self._keep_selection()

    def reveal(self, n: int, holds: Callable[[R], bool]) -> None:
        """Go to the first row of step `n` that `holds`, and unfold the step if that hides it."""
        if not (any(map(holds, self._part(n))) or self.is_unfolded(n)):
            self._toggled ^= {n}
        row = next((index for index, each in enumerate(self._part(n)) if holds(each)), 0)
        self.go_to(n, row - self.height // 3 if row >= self.height - 2 else 0)

    def _keep_selection(self) -> None:
        """The selected step's title stays on its row, if it is in view."""
        self.following = False
        self._settle()
        if self._top[0] >= self.n or not any(place == (self.n, 0) for place in self._places()):
            self._top = self.n, 0

    def _settle(self) -> None:
        """Leave no empty rows under the end."""
        n = min(self._top[0], self.steps + 1)
        self._top = n, min(self._top[1], len(self._part(n)) - 1)
        self._top = self._moved(self._top, len(self._places()) - self.height)

    def _places(self) -> list[Place]:
        return list(islice(self._from(*self._top), self.height))

    def _from(self, first: int, row: int) -> Iterator[Place]:
        for n in range(first, self.steps + 2):
            yield from ((n, each) for each in range(row if n == first else 0, len(self._part(n))))

    def _moved(self, place: Place, rows: int) -> Place:
        n, row = place[0], place[1] + rows
        while row < 0 and n > 0:
            n -= 1
            row += len(self._part(n))
        while n <= self.steps and row >= len(self._part(n)):
            row -= len(self._part(n))
            n += 1
        return n, max(0, row)

    def _part(self, n: int) -> Sequence[R]:
        step_view, timeline = self.step_view, self.timeline
        is_step = 0 < n <= len(step_view.steps)
        version = timeline.versions.get(n) if is_step else (timeline.event_count, step_view.tick)
        flags = tuple((each.flag, each.times) for each in step_view.flags if each.step == n)
        known = len(step_view.passwords), step_view.notes.get(n), n in step_view.found, flags
        return self._drawn(n, self.is_unfolded(n), self.width, (version, known))

    def _lay_out(self, n: int, unfolded: bool, width: int, _version: object) -> Sequence[R]:
        return self._draw(self.step_view, n, unfolded, width)
