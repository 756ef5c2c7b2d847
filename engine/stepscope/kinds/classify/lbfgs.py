"""Minimises a smooth convex function with L-BFGS.

The constants, the line search and the stopping rules are those of SciPy's L-BFGS-B without bounds. A fit
therefore stops at the same point as SciPy's, and needs only NumPy.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""Gives the value and the gradient at a point."""

_MEMORY = 10
_MAX_TRIALS = 50
_ENOUGH_DECREASE = 1e-3
_ENOUGH_CURVATURE = 0.9


def minimise(
    loss: Loss,
    start: np.ndarray,
    *,
    min_gradient: float = 1e-5,
    min_gain: float = 1e7 * np.finfo(float).eps,
    max_iterations: int = 15_000,
) -> np.ndarray:
    """It stops once the gradient is within `min_gradient`, or a step gains under `min_gain` of the loss."""
    point, (value, gradient) = start, loss(start)
    history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
    for _ in range(max_iterations):
        if np.abs(gradient).max() <= min_gradient:
            break
        direction = _direction(gradient, history)
        first_length = 1 if history else 1 / float(np.linalg.norm(direction))
        if (found := _line_search(loss, point, value, gradient, direction, first_length)) is None:
            break  # Rounding hides any further gain.
        move, new_value, new_gradient = found
        history.append((move, new_gradient - gradient))
        gain = (value - new_value) / max(abs(value), abs(new_value), 1)
        point, value, gradient = point + move, new_value, new_gradient
        if gain <= min_gain:
            break
    return point


def _direction(gradient: np.ndarray, history: deque[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The two-loop recursion over recent moves and the changes of gradient that they caused."""
    direction, weights = -gradient, []
    for move, change in reversed(history):
        weights.append(move @ direction / (move @ change))
        direction -= weights[-1] * change
    if history:
        move, change = history[-1]
        direction *= move @ change / (change @ change)
    for move, change in history:
        direction += (weights.pop() - change @ direction / (move @ change)) * move
    return direction


class _Trial(NamedTuple):
    length: float
    value: float
    slope: float


def _line_search(
    loss: Loss, point: np.ndarray, value: float, gradient: np.ndarray, direction: np.ndarray, length: float
) -> tuple[np.ndarray, float, np.ndarray] | None:
    """A move that meets the strong Wolfe conditions, with the loss there. It follows Moré and Thuente."""
    origin = best = _Trial(0, value, gradient @ direction)
    beyond: _Trial | None = None  # Once this is known, the minimum lies between it and `best`.
    for _ in range(_MAX_TRIALS):
        if length == best.length:
            break
        value, gradient = loss(point + length * direction)
        trial, span = _Trial(length, value, gradient @ direction), length - best.length
        wanted_slope = _ENOUGH_DECREASE * origin.slope
        lower = value <= origin.value + length * wanted_slope
        if lower and abs(trial.slope) <= -_ENOUGH_CURVATURE * origin.slope:
            return length * direction, value, gradient
        # A trial that is lower, but not by enough, is measured against the decrease that was wanted.
        tilt = wanted_slope if value <= best.value and not lower else 0
        old, new = (_Trial(at, height - at * tilt, slope - tilt) for at, height, slope in (best, trial))
        if new.value > old.value:
            cubic = _cubic_minimum(old, new)
            quadratic = old.length + span * old.slope / 2 / (old.slope - (new.value - old.value) / span)
            nearer = abs(cubic - old.length) < abs(quadratic - old.length)
            length, beyond = cubic if nearer else (cubic + quadratic) / 2, trial
        elif new.slope * old.slope < 0:
            secant, cubic = length - span * new.slope / (new.slope - old.slope), _cubic_minimum(old, new)
            length = cubic if abs(cubic - length) > abs(secant - length) else secant
            best, beyond = trial, best
        else:
            length, best = (length + beyond.length) / 2 if beyond else length + 4 * span, trial
    return None


def _cubic_minimum(a: _Trial, b: _Trial) -> float:
    """Where the cubic through both trials' values and slopes is lowest."""
    bend = a.slope + b.slope - 3 * (a.value - b.value) / (a.length - b.length)
    root = float(np.copysign(max(bend**2 - a.slope * b.slope, 0) ** 0.5, b.length - a.length))
    return b.length - (b.length - a.length) * (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
