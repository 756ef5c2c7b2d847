"""This module moves through one or several attempts, by step or with the recorded timing."""

import time
from collections.abc import Callable, Sequence

from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline
from stepscope_tui.monitor.state.step_view import StepView

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)


class Playback:
    """`Playback` holds the position and speed at which one or several attempts are played, on one clock."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._ticked: float | None = None
        self.timelines: Sequence[AttemptTimeline] = []
        self.position: int | None = None
        """The step shown while there is no playhead; None is the latest."""
        self.playhead: float | None = None
        self.playing = False
        self.speed: float = 1

    @property
    def step_views(self) -> list[StepView]:
        if self.playhead is None:
            return [timeline.on(self.position) for timeline in self.timelines]
        return [timeline.at(self.playhead) for timeline in self.timelines]

    @property
    def length(self) -> float:
        return max((timeline.length for timeline in self.timelines), default=0)

    @property
    def steps(self) -> int:
        return max((len(step_view.steps) for step_view in self.step_views), default=0)

    @property
    def n(self) -> int:
        """Return the step of the attempt that is furthest on."""
        return max((step_view.n for step_view in self.step_views), default=0)

    @property
    def seconds(self) -> float:
        """Return the playhead, or else the time at which the first attempt reached the step shown."""
        if self.playhead is not None:
            return self.playhead
        if all(step_view.at_end for step_view in self.step_views):
            return self.length
        ticks = [step_view.tick.seconds for step_view in self.step_views if step_view.tick]
        if ticks and self.position is None:
            return max(ticks)
        n = self.n
        shown = zip(self.timelines, self.step_views, strict=True)
        return min(
            (timeline.time_of(each.step) for timeline, each in shown if each.step and each.n == n), default=0
        )

    @property
    def still(self) -> bool:
        """Say whether playback is frozen but drawn as if playing, as in a recording."""
        return self.playing and self._ticked is None

    def go_to(self, n: int) -> None:
        if self.steps:
            self.position, self.playhead, self.playing = max(1, min(n, self.steps)), None, False

    def go_live(self) -> None:
        self.position, self.playhead, self.playing = None, None, False

    def seek(self, seconds: float) -> None:
        self.playhead = max(0, min(seconds, self.length))

    def show_at(self, seconds: float, speed: float) -> None:
        self.seek(seconds)
        self.playing, self.speed, self._ticked = True, speed, None

    def toggle(self) -> None:
        """Pause whatever moves, also a live attempt's picture. Otherwise play on, or again from step 1."""
        if self.playing:
            self.playing = False
        elif (
            self.playhead is None
            and self.position is None
            and any(timeline.running for timeline in self.timelines)
        ):
            self.go_to(self.n)
        else:
            if all(step_view.at_end for step_view in self.step_views):
                self.go_to(1)
            self.playhead = self.seconds if self.seconds < self.length else 0
            self.playing, self._ticked = True, self._now()

    def change_speed(self, by: int) -> None:
        self.advance()
        nearest = min(range(len(SPEEDS)), key=lambda index: abs(SPEEDS[index] - self.speed))
        self.speed = SPEEDS[max(0, min(nearest + by, len(SPEEDS) - 1))]

    def advance(self) -> None:
        if not self.playing or self._ticked is None or self.playhead is None:
            return
        before, self._ticked = self._ticked, self._now()
        self.playhead += (self._ticked - before) * self.speed
        if self.playhead >= self.length:
            self.go_live()
