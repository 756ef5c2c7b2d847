"""Cost against success, as lines of text that any format can hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_letters

from stepscope.analysis.records import Report
from stepscope_tui import text

_HEIGHT, _WIDTH = 11, 50


@dataclass(frozen=True)
class Plot:
    title: str
    lines: list[str]


def plots(report: Report) -> Iterator[Plot]:
    """One per kind of task that has two contestants to place, and some cost to tell them apart by."""
    for kind in dict.fromkeys(row.kind for row in report.rows):
        points = [
            (text.model_label(row.name, row.scripted), row.mean_cost_usd, row.pass_rate)
            for row in report.rows
            if row.kind == kind and row.mean_cost_usd is not None and row.pass_rate is not None
        ]
        if len(points) > 1 and any(cost for _, cost, _ in points):
            yield Plot(f"Cost against success, {kind} tasks", _lines(points[: len(ascii_letters)]))


def _lines(points: list[tuple[str, float, float]]) -> list[str]:
    dearest = max(cost for _, cost, _ in points)
    grid = [[" "] * _WIDTH for _ in range(_HEIGHT)]
    key = []
    for letter, (name, cost, rate) in zip(ascii_letters, points, strict=False):
        row, column = round((1 - rate) * (_HEIGHT - 1)), round(cost / dearest * (_WIDTH - 1))
        grid[row][column] = letter if grid[row][column] == " " else "*"
        key.append(f"{letter}  {name}: {text.percent(rate)} at {text.money(cost)}")
    ticks = {0: "100% ┤", _HEIGHT // 2: " 50% ┤", _HEIGHT - 1: "  0% ┤"}
    return [
        *((ticks.get(row, "     │") + "".join(cells)).rstrip() for row, cells in enumerate(grid)),
        "     └" + "─" * _WIDTH,
        "      $0" + f"mean cost per attempt     {text.money(dearest)}".rjust(_WIDTH - 2),
        *key,
        *(["*  several on one spot"] if any("*" in cells for cells in grid) else []),
    ]
