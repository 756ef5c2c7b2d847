"""This module defines the clock that an attempt is played back on."""

from collections.abc import Sequence

from stepscope.log import events as ev


def is_timed(events: Sequence[ev.AttemptEvent]) -> bool:
    """Say whether the events have real times. An import states this before its first step."""
    return all(event.timed for event in events[:4] if isinstance(event, ev.Imported))


def paced(events: list[ev.AttemptEvent]) -> list[ev.AttemptEvent]:
    """An import without times plays at one step a second. No screen may show those seconds as its own."""
    if is_timed(events):
        return events
    steps, timed = 0, []
    for event in events:
        steps = max(steps, event.step)
        clock = steps if isinstance(event, ev.AttemptEnded) else max(steps - 1, 0)
        timed.append(event.model_copy(update={"clock": clock}))
    return timed
