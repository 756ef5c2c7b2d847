"""Reads the closing counts of pytest, unittest and node, for a runner that the probes did not reach."""

import re

from stepscope.kinds.coding.check_results.report import Case, RunnerReport, Status

_PYTEST = re.compile(r"^=* ?((?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran) in [\d.]+s\b", re.MULTILINE)
_UNITTEST = re.compile(r"^Ran (\d{1,6}) tests? in [\d.]+s\s+(?:OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
_NODE = re.compile(r"^ℹ tests \d+\n((?:ℹ \w+ \d+\n)+)", re.MULTILINE)

_STATUS: dict[str, Status] = {
    **dict.fromkeys(("passed", "pass", "xpassed"), "passed"),
    **dict.fromkeys(("failed", "fail", "failures", "cancelled"), "failed"),
    **dict.fromkeys(("error", "errors"), "broken"),
    **dict.fromkeys(("skipped", "xfailed", "todo", "expected failures"), "skipped"),
}


def read(text: str) -> list[RunnerReport]:
    reports = [
        RunnerReport("pytest", _cases([(word, n) for n, word in re.findall(r"(\d{1,6}) (\w+)", counts)]))
        for counts in _PYTEST.findall(text)
    ]
    for total, counts in _UNITTEST.findall(text):
        others = _cases(re.findall(r"(\w[\w ]*)=(\d{1,6})", counts))
        reports.append(RunnerReport("unittest", others + [Case("", "passed")] * (int(total) - len(others))))
    return reports + [
        RunnerReport("node", _cases(re.findall(r"(\w+) (\d{1,6})", c))) for c in _NODE.findall(text)
    ]


def _cases(counts: list[tuple[str, str]]) -> list[Case]:
    return [Case("", _STATUS[word]) for word, count in counts if word in _STATUS for _ in range(int(count))]
