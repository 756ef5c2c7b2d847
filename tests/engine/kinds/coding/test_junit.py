"""A JUnit report is found however its file begins."""

import pytest

from stepscope.kinds.coding.check_results import junit

SUITE = '<testsuite><testcase name="adds"><skipped/></testcase></testsuite>'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "start",
    ["", '<?xml version="1.0"?><!-- by a runner -->', '<?xml version="1.0"?><?xml-stylesheet href="a"?>'],
)
def test_what_precedes_the_root_hides_no_skip(start, encoding):
    (report,) = junit.read((start + SUITE).encode(encoding))
    assert [(case.title, case.status) for case in report.cases] == [("adds", "skipped")]


def test_a_report_that_is_only_quoted_is_none():
    assert junit.read(f"expected {SUITE}".encode()) == []
