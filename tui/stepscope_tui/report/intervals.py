"""Writes intervals with enough decimals that rounding cannot change what they say."""

from stepscope.text import decimals


def percent(rate: float, low: float, high: float) -> str:
    """Write a rate as in `100% (44–100)`."""
    n = decimals(100 * low, 100 * high)
    return f"{100 * rate:.{n}f}% ({100 * low:.{n}f}–{100 * high:.{n}f})"


def score(value: float, low: float, high: float, chance: float | None) -> str:
    """Write a score as in `75.0 (53.3–90.2)`."""
    n = decimals(low, high, least=1, reference=chance)
    return f"{value:.{n}f} ({low:.{n}f}–{high:.{n}f})"


def difference(value: float, low: float, high: float, *, least: int = 0) -> str:
    """Write a difference as in `+40.0 (+0.3 to +71.2)`."""
    n = decimals(low, high, least=least, reference=0)
    return f"{value:+.{n}f} ({low:+.{n}f} to {high:+.{n}f})"
