"""This module tells from an attempt's latest events what it is doing, and since when."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from stepscope.kinds.registry import traits_of
from stepscope.log import events as ev


class Phase(StrEnum):
    """A phase is what a running attempt is waiting for."""

    STARTING = "starting"
    MODEL = "model"
    RETRY = "retry wait"
    COMMAND = "command"
    ACTION = "action"
    AGENT = "agent"
    """An outside agent's own code, between its model calls."""
    HOOK = "hook"
    GRADING = "grading"
    HELD = "held"
    PERSON = "your turn"
    """An imported agent has answered, and waits for its user."""


_CLOCK_STANDS = {Phase.STARTING, Phase.RETRY, Phase.GRADING, Phase.HELD, Phase.PERSON}
_AGENTS_OWN = {Phase.MODEL, Phase.COMMAND, Phase.ACTION, Phase.AGENT}


@dataclass(frozen=True)
class Activity:
    """An activity is an attempt's phase, with the Unix times that its ticking clocks count from."""

    phase: Phase
    since: float
    latest: ev.AttemptEvent
    heard_at: float
    """Of its last sign of life."""

    @classmethod
    def of(
        cls,
        start: ev.AttemptStarted,
        newest_first: Iterable[ev.AttemptEvent],
        *,
        imported: bool,
        before: "Activity | None" = None,
    ) -> "Activity":
        """The events are read only as far back as needed. With `before`, they are those since then."""
        before = before or cls(Phase.STARTING, start.at, start, start.at)
        latest, heard_at = None, None
        for event in newest_first:
            latest = latest or event
            if isinstance(event, ev.WentSilent):
                continue
            heard_at = heard_at or event.at
            if phase := _phase_after(event, start, imported=imported):
                return cls(phase, event.at, latest, heard_at)
        return replace(before, latest=latest or before.latest, heard_at=heard_at or before.heard_at)

    def quiet_seconds(self, now: float) -> float:
        """For how long the agent has given no sign of life. Other waiting is not counted."""
        return now - self.heard_at if self.phase in _AGENTS_OWN else 0

    def tick(self, now: float, pace: float) -> "Tick":
        age = max(0, int(now - self.since))
        return Tick(self.phase, age, self.seconds(self.since + age, pace))

    def seconds(self, now: float, pace: float) -> float:
        """Return the attempt's own clock as it reads now, which the log has only up to its latest event."""
        paused = pace if isinstance(self.latest, ev.Decided) else 0
        return self.latest.clock + (
            0 if self.phase in _CLOCK_STANDS else max(0, now - self.latest.at - paused)
        )


class Tick(NamedTuple):
    """A tick is a running attempt's phase and clocks at one instant, in whole seconds."""

    phase: Phase
    age: int
    seconds: float
    """The attempt's own clock."""


def _phase_after(event: ev.AttemptEvent, start: ev.AttemptStarted, *, imported: bool) -> Phase | None:
    """None for an event that leaves the phase as it was."""
    traits = traits_of(start.planned.kind)
    acting = Phase.ACTION if traits.has_pages else Phase.MODEL if traits.itemized else Phase.COMMAND
    match event:
        case ev.Imported(phase=phase) if phase:
            return Phase.PERSON if phase == "person" else Phase(phase)
        case ev.StepStarted():
            return Phase.AGENT if start.planned.outside and not imported else Phase.MODEL
        case ev.Requested() if event.role in (*ev.DECIDING, "helper"):
            return Phase.MODEL
        case ev.Waiting():
            return Phase.RETRY
        case ev.Requested():
            return Phase.HOOK
        case ev.Decided(operation="DONE" | "reply") if imported:
            return Phase.PERSON
        case ev.Decided(operation="DONE" | "reply"):
            return Phase.AGENT if start.planned.outside else Phase.MODEL
        case ev.Decided() | ev.Released():
            return acting
        case ev.Ran(answered=True) | ev.MessageSent() if imported:
            return Phase.MODEL
        case ev.Held():
            return Phase.HELD
        case ev.PhaseStarted():
            return Phase(event.phase)
    return None
