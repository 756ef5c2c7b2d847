"""Reads the Test Anything Protocol from a command's output."""

import re

from stepscope.kinds.coding.check_results.report import Case, RunnerReport, Status

_POINT = re.compile(r"(?P<indent> *)(?P<no>not )?ok(?: +(?P<number>\d+))?(?: +(?:- *)?(?P<rest>.*))?")
_PLAN = re.compile(r"1\.\.(\d{1,9})(?: *#.*)?")
_DIRECTIVE = re.compile(r"(?<!\\)# *(?:skip\S*|todo\b) *(.*)", re.IGNORECASE)
_VERSION = re.compile(r"TAP version \d+")


def read(text: str) -> list[RunnerReport]:
    """One report for each stream, as several programs may have printed one after another."""
    streams = _streams(text)
    if not any(stream.is_certain for stream in streams):
        return []
    return [stream.report() for stream in streams if stream.is_certain or stream.plan is not None]


def has_bare_plan(text: str) -> bool:
    """Whether it has a line such as `1..3` and no results. That is TAP cut short, or else plain output."""
    streams = _streams(text) if "1.." in text else []
    return any(stream.plan for stream in streams) and not any(stream.is_certain for stream in streams)


def _streams(text: str) -> list["_Stream"]:
    streams, in_yaml = [_Stream()], None
    for line in map(str.rstrip, text.split("\n")):
        stream = streams[-1]
        if in_yaml is not None and line.startswith(in_yaml):
            in_yaml = None if line.strip() == "..." else in_yaml
            continue
        in_yaml = line[:-3] if stream.cases and line.startswith(" ") and line.strip() == "---" else None
        if _VERSION.fullmatch(line):
            streams.append(_Stream(declared=True))
        elif plan := _PLAN.fullmatch(line):
            if stream.plan is not None:
                streams.append(stream := _Stream())
            stream.plan, stream.skips_all = int(plan[1]), line.startswith("1..0") and "#" in line
        elif point := _POINT.fullmatch(line):
            if not point["indent"] and point["number"] == "1" and stream.points:
                streams.append(stream := _Stream())
            stream.add(point)
        elif line.startswith("Bail out!"):
            stream.bailed = True
        elif line.startswith("# duration_ms "):
            stream.runner = "node"
    return streams


class _Stream:
    def __init__(self, declared: bool = False) -> None:
        self.declared, self.numbered, self.bailed = declared, False, False
        self.runner = "TAP"
        self.plan: int | None = None
        self.skips_all = False
        self.points = 0
        self.cases: list[Case] = []

    @property
    def is_certain(self) -> bool:
        """Any program may print `1..3`, or `ok`."""
        says_more = self.bailed or any(case.status != "passed" or case.title for case in self.cases)
        is_planned = self.plan is not None and (says_more or 0 < self.plan <= self.points)
        return self.declared or self.numbered or self.skips_all or is_planned

    def add(self, point: re.Match[str]) -> None:
        if not point["indent"]:
            self.points += 1
            self.numbered |= point["number"] == "1"
        rest = point["rest"] or ""
        directive = _DIRECTIVE.search(rest)
        title = (rest[: directive.start()] if directive else rest).strip()
        status: Status = "skipped" if directive else "failed" if point["no"] else "passed"
        # A subtest's failure is its parent's to report, which may be a todo.
        if not (point["indent"] and status == "failed"):
            name = f"test {point['number'] or self.points}" if not point["indent"] or not title else title
            self.cases.append(Case(name, status, title, directive[1] if directive else ""))

    def report(self) -> RunnerReport:
        whole = not self.declared if self.plan is None else self.points >= self.plan
        runner = "TAP without a plan" if self.plan is None and not self.declared else self.runner
        return RunnerReport(runner, self.cases, whole and not self.bailed)
