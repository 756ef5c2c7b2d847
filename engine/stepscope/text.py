"""This module formats the text that the engine's exports share with the terminal."""

import os
from collections.abc import Sequence

_MAX_LISTED = 20
_MAX_DECIMALS = 8


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def inert(cell: str) -> str:
    """Make a CSV cell safe, since a spreadsheet would run one that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def listed(paths: Sequence[str]) -> str:
    """File names as text that can be stored, whatever bytes they hold."""
    more = f" and {len(paths) - _MAX_LISTED:,} more" if paths[_MAX_LISTED:] else ""
    return os.fsencode(", ".join(paths[:_MAX_LISTED])).decode(errors="backslashreplace") + more


def decimals(low: float, high: float, *, least: int = 0, reference: float | None = None) -> int:
    """Return the fewest decimals that keep an interval's ends apart, and off the `reference`."""
    ends = {low, high} if reference is None else {low, high, reference}
    enough = (n for n in range(least, _MAX_DECIMALS) if len({round(end, n) for end in ends}) == len(ends))
    return next(enough, _MAX_DECIMALS)
