"""This module plots cost against success, and confidence against accuracy, as lines of text."""

from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_letters

from stepscope.analysis.calibration import Calibration
from stepscope.analysis.records import Report
from stepscope.kinds.registry import traits_of
from stepscope_tui import text
from stepscope_tui.kinds.wording import kind_name
from stepscope_tui.report.calibration_tables import subject

_HEIGHT, _WIDTH = 11, 50
_TICKS = {0: "100% ┤", _HEIGHT // 2: " 50% ┤", _HEIGHT - 1: "  0% ┤"}

# A point has a name, a cost, and a rate from 0 to 1.
_Point = tuple[str, float, float]


@dataclass(frozen=True)
class Plot:
    """`Plot` is a titled plot in plain text, which any format can hold."""

    title: str
    lines: list[str]


def plots(report: Report) -> Iterator[Plot]:
    """Yield a cost plot for each task kind with two contestants and a known cost, then reliability plots."""
    for kind in dict.fromkeys(row.kind for row in report.rows):
        points = cost_points(report, kind)[: len(ascii_letters)]
        if len(points) > 1 and any(cost for _, cost, _ in points):
            up, across = cost_axes(report, kind)
            yield Plot(f"Cost against {up}, {kind_name(kind)} tasks", _cost_lines(points, across))
    for found in report.calibrations:
        if found.bins:
            yield Plot(f"Reliability of {subject(found)}", _reliability_lines(found))


def cost_axes(report: Report, kind: str) -> tuple[str, str]:
    """Return what a cost plot has upwards, and what across."""
    if traits_of(kind).itemized:
        return "score", "cost per 1,000 decisions"
    is_strict = any(row.ranked_by for row in report.rows if row.kind == kind)
    return "the strict rate" if is_strict else "success", "mean cost per attempt"


def cost_points(report: Report, kind: str) -> list[_Point]:
    if traits_of(kind).itemized:
        return [
            (text.model_label(each.name, each.scripted), each.cost_per_1000_usd, each.score / 100)
            for each in report.classifiers
            if each.cost_per_1000_usd is not None and each.score is not None
        ]
    return [
        (text.model_label(row.name, row.scripted), row.mean_cost_usd, rate)
        for row in report.rows
        if row.kind == kind
        and row.mean_cost_usd is not None
        and (rate := row.strict_pass_rate if row.ranked_by else row.pass_rate) is not None
    ]


def _cost_lines(points: list[_Point], across: str) -> list[str]:
    dearest = max(cost for _, cost, _ in points)
    grid, key = _grid(), []
    for letter, (name, cost, rate) in zip(ascii_letters, points, strict=False):
        row, column = _spot(cost / dearest, rate)
        grid[row][column] = letter if grid[row][column] == " " else "*"
        key.append(f"{letter}  {name}: {text.percent(rate)} at {text.money(cost)}")
    return [
        *_framed(grid),
        "      $0" + f"{across}     {text.money(dearest)}".rjust(_WIDTH - 2),
        *key,
        *(["*  several on one spot"] if any("*" in cells for cells in grid) else []),
    ]


def _reliability_lines(found: Calibration) -> list[str]:
    grid = _grid()
    for tenth in range(_HEIGHT):
        row, column = _spot(tenth / (_HEIGHT - 1), tenth / (_HEIGHT - 1))
        grid[row][column] = "·"
    for each in sorted(found.bins, key=lambda each: each.decisions):
        row, column = _spot(each.confidence, each.accuracy)
        grid[row][column] = "●" if each.decisions >= 10 else "○"
    return [
        *_framed(grid),
        "      0%" + "confidence".center(_WIDTH - 6) + "100%",
        "●  share right in a bin   ○  the same, of under 10 decisions   ·  calibrated",
        *(
            f"{each.low:4.0%} to {each.high:4.0%}: {each.accuracy:4.0%} right"
            f" at a mean of {each.confidence:4.0%}, {text.counted(each.decisions, 'decision')}"
            for each in found.bins
        ),
    ]


def _grid() -> list[list[str]]:
    return [[" "] * _WIDTH for _ in range(_HEIGHT)]


def _spot(across: float, up: float) -> tuple[int, int]:
    return round((1 - up) * (_HEIGHT - 1)), round(min(across, 1) * (_WIDTH - 1))


def _framed(grid: list[list[str]]) -> list[str]:
    rows = ((_TICKS.get(row, "     │") + "".join(cells)).rstrip() for row, cells in enumerate(grid))
    return [*rows, "     └" + "─" * _WIDTH]
