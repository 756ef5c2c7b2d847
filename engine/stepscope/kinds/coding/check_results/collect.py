"""Gathers the reports of one command from all the places where they can be."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from stepscope.kinds.coding.check_results import junit, summaries, tap
from stepscope.kinds.coding.check_results.report import RunnerReport

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Reported:
    reports: list[RunnerReport]
    files: list[str] = field(default_factory=list)
    """The report files among those that the command wrote."""
    bare_plan: bool = False


def read(probed: list[RunnerReport], output: str, written: Mapping[str, bytes]) -> Reported:
    """A probe's report says the most, so other accounts of the same run are left out."""
    text = _COLOUR.sub("", output)
    runners = {report.runner for report in probed}
    titles = {case.title for report in probed for case in report.cases if case.title}

    def is_new(report: RunnerReport) -> bool:
        bare = (case.title.partition("[")[0] for case in report.cases)
        return report.runner not in runners and titles.isdisjoint(bare) and bool(report.cases or not probed)

    reports = [*probed, *filter(is_new, [*tap.read(text), *junit.read(text.encode(errors="replace"))])]
    files = []
    for name, data in written.items():
        found = junit.read(data) if name.endswith(".xml") else tap.read(data.decode(errors="replace"))
        files += [name] * bool(found)
        # Beside a runner that a probe saw, a file is that runner's own report, or the data of a test.
        reports += [] if probed else found
    return Reported(reports or summaries.read(text), files, tap.has_bare_plan(text))
