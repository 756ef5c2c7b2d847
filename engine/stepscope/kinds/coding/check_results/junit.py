"""Reads JUnit XML."""

import codecs
import re
from xml.etree import ElementTree

from stepscope.kinds.coding.check_results.report import Case, RunnerReport, Status

RUNNER = "JUnit XML"

# A declaration, a style sheet or a comment may come before the root on its line.
_START = re.compile(rb"(?m)^[ \t]*(?:\xef\xbb\xbf)?(?:<[?!][^>]*>[ \t]*)*<(testsuites?)[\s>/]")


def read(data: bytes) -> list[RunnerReport]:
    """The report in a file, or among other output."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    if not (start := _START.search(data)):
        return []
    closing = b"</" + start[1] + b">"
    end = data.rfind(closing)
    try:
        # The text begins at the root, so it can declare no entities.
        text = data[start.start(1) - 1 : end + len(closing) if end > 0 else None].decode(errors="replace")
        root = ElementTree.fromstring(
            "<all>" + re.sub(r"<\?xml[^>]*>|[\0-\b\v\f\x0e-\x1f]", "", text) + "</all>"
        )
    except ElementTree.ParseError:
        # A report that is whole but ill-formed, as a script's unescaped `&` makes it, leaves the exit status
        # to decide.
        return [] if end > 0 else [RunnerReport(RUNNER, finished=False)]
    cases = [_case(element) for element in root.iter("testcase")]
    if not any(case.status == "failed" for case in cases):
        cases += [
            Case(suite.get("name", "a suite"), "broken")
            for suite in root.iter("testsuite")
            if any(suite.get(count, "").strip("0") for count in ("failures", "errors"))
        ]
    if not cases:
        for suite in root.iter("testsuite"):
            total, skipped = (_count(suite.get(name, "")) for name in ("tests", "skipped"))
            cases += [Case("", "passed")] * (total - skipped) + [Case("", "skipped")] * skipped
    return [RunnerReport(RUNNER, cases)]


def _count(text: str) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,6}", text) else 0


def _case(element: ElementTree.Element) -> Case:
    title, skip = element.get("name", ""), element.find("skipped")
    status: Status = "passed"
    if skip is not None or element.get("status") in ("notrun", "skipped", "disabled"):
        status = "skipped"
    elif element.find("failure") is not None or element.find("error") is not None:
        status = "failed"
    name = ".".join(filter(None, [element.get("classname"), title]))
    return Case(name, status, title, "" if skip is None else skip.get("message", ""))
