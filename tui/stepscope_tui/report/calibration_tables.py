"""This module builds the tables on whether probabilities match accuracy."""

from collections.abc import Iterator, Sequence

from stepscope.analysis.calibration import Calibration
from stepscope.analysis.records import Report
from stepscope_tui import text
from stepscope_tui.report.table import Table

# Lower thresholds rarely keep anything out. The JSON format has them all.
_SHOWN = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


def subject(found: Calibration) -> str:
    name = text.model_label(found.name, found.scripted)
    return f"{text.one_line(found.hook)} for {name}" if found.hook else name


def tables(report: Report) -> Iterator[Table]:
    if report.calibrations:
        yield _errors(report.calibrations)
    if scored := [found for found in report.calibrations if found.thresholds]:
        yield _coverage(scored)


def _errors(calibrations: Sequence[Calibration]) -> Table:
    cells = [
        [
            subject(found),
            f"{found.with_probabilities:,}/{found.decisions:,}",
            text.percent(found.confidence),
            text.percent(found.accuracy),
            text.number(found.ece, "{:.3f}"),
            text.number(found.brier, "{:.3f}"),
        ]
        for found in calibrations
    ]
    header = ["Contestant", "With\nprobabilities", "Mean\nconfidence", "Accuracy", "ECE", "Brier"]
    note = (
        "ECE: expected calibration error, 10 bins. Brier: summed over the options, 0 to 2. Lower is better."
    )
    return Table("Calibration", header, cells, [note])


def _coverage(calibrations: Sequence[Calibration]) -> Table:
    cells = []
    for found in calibrations:
        shown = [each for each in found.thresholds if each.threshold in _SHOWN]
        cells.append([subject(found), "coverage", *(text.percent(each.coverage) for each in shown)])
        cells.append(["", "accuracy", *(text.percent(each.accuracy) for each in shown)])
    header = ["Contestant", "", *(f"≥{bar:g}" for bar in _SHOWN)]
    note = "The share of decisions with at least that confidence, and how many of those are right."
    return Table("Accuracy against coverage", header, cells, [note], labels=2)
