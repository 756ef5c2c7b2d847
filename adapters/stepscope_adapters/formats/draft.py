"""Puts a trajectory together from its messages, in the order of the file."""

from typing import Literal

from stepscope.errors import BadInput
from stepscope.exchange.trajectory import MAX_STEPS, Trajectory, TrajectoryToolCall, TrajectoryUsage, Turn
from stepscope.log import events as ev
from stepscope.log.fold import total


class Draft:
    """A draft is a trajectory that is still being read. It keeps the time and the open tool calls."""

    def __init__(self, trajectory: Trajectory) -> None:
        self.trajectory = trajectory
        self.turns = trajectory.turns
        self.notes = trajectory.notes
        self._open: dict[str, TrajectoryToolCall] = {}
        self._now: float | None = None

    def instructed(self, text: str) -> None:
        """A system message."""
        if self.turns:
            self.heard(text)
        else:
            self.trajectory.system = joined(self.trajectory.system, text)

    def heard(
        self, text: str, by: Literal["hooks", "person", "harness"] = "harness", at: float | None = None
    ) -> None:
        """A message to the agent. Those before its first reply are its goal."""
        self.passes(at)
        if not self.turns:
            self.trajectory.goal = joined(self.trajectory.goal, text)
        elif text:
            self.turns[-1].told.append(ev.MessageSent(text=text, by=by))

    def replied(self, turn: Turn, at: float | None = None) -> Turn:
        """The turn lasts from the latest time seen before it, to the latest before the next."""
        if len(self.turns) >= MAX_STEPS:
            raise BadInput(f"has a trajectory of more than {MAX_STEPS:,} steps, the limit")
        if not self.turns:
            self.trajectory.started_at = self._now or at
        self.turns.append(turn)
        if at is None:
            self._now = None
        elif self._now is not None:
            turn.seconds = 0
        self.passes(at)
        turn.answered_after = turn.seconds
        return turn

    def waited(self, until: float | None) -> None:
        """Waiting for a person is not the agent's time, any more than a hold is."""
        self._now = until or self._now

    def passes(self, at: float | None) -> None:
        if at is None or (self._now is not None and at <= self._now):
            return
        if self.turns and self._now is not None and (seconds := self.turns[-1].seconds) is not None:
            self.turns[-1].seconds = round(seconds + at - self._now, 6)
        self._now = at

    def called(self, turn: Turn, call: TrajectoryToolCall, call_id: str | None) -> None:
        turn.calls.append(call)
        if call_id:
            self._open[call_id] = call

    def answered(self, call_id: str | None, output: str, exit_code: int | None = None) -> bool:
        """A result that names no call is for the latest turn's first without one. False if there is none."""
        if call_id:
            call = self._open.get(call_id)
        else:
            latest = self.turns[-1].calls if self.turns else []
            call = next((call for call in latest if call.output is None), None)
        if call:
            call.output, call.exit_code = joined(call.output or "", output), exit_code
        return call is not None

    def finished(self, stated: TrajectoryUsage | None = None, seconds: float | None = None) -> Trajectory:
        """The file's own totals win, since they include calls that it does not show."""
        trajectory, summed = self.trajectory, TrajectoryUsage.sum([turn.usage for turn in self.turns])
        trajectory.usage = stated.over(summed) if stated else summed
        if seconds is None and self.turns:
            seconds = total(turn.seconds for turn in self.turns)
        trajectory.seconds = None if seconds is None else round(seconds, 6)
        trajectory.model = trajectory.model or next((turn.model for turn in self.turns if turn.model), None)
        if summed.input_tokens is not None and summed.input_tokens != trajectory.usage.input_tokens:
            self.notes.append(f"the totals are the file's own; its steps sum to {_figures(summed)}")
        calls = trajectory.calls
        if (results := sum(call.output is not None for call in calls)) < len(calls):
            self.notes.append(f"holds results for {results:,} of its {len(calls):,} tool calls")
        return trajectory


def joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _figures(usage: TrajectoryUsage) -> str:
    figures = [f"{usage.input_tokens:,} in"]
    if usage.output_tokens is not None:
        figures.append(f"{usage.output_tokens:,} out")
    if usage.cost_usd is not None:
        figures.append(f"${usage.cost_usd:.6f}")
    return ", ".join(figures)
