"""This module tells the user which of a benchmark's tasks cannot be run, and why."""

from collections.abc import Mapping, Sequence

from stepscope.errors import BadInput
from stepscope.log.events import Noticed

_MAX_NAMED = 20


def left_out(causes: Mapping[str, Sequence[str]], *, any_kept: bool) -> list[Noticed]:
    """A notice for each cause, which the report repeats. Raises `BadInput` unless some task is kept."""
    lines = [f"{_named(names)}: {cause}" for cause, names in causes.items()]
    if not any_kept:
        raise BadInput(f"no task can be run. {'. '.join(lines)}")
    return [Noticed(text=f"left out {line}", changes_results=True) for line in lines]


def _named(names: Sequence[str]) -> str:
    more = len(names) - _MAX_NAMED
    return ", ".join(names[:_MAX_NAMED]) + (f" and {more} more" if more > 0 else "")
