"""This module defines the traits of browser tasks."""

from stepscope.kinds.traits import Traits

TRAITS = Traits(
    report_noun="decision",
    has_pages=True,
    steered_by="choice",
    forkable=True,
    rebuilds_questions=True,
    needs=frozenset({"chromium"}),
    prepares_each_task=False,
)
