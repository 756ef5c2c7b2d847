"""This module defines the traits of artifact tasks."""

from stepscope.kinds.traits import Traits

TRAITS = Traits(
    report_noun="turn",
    scored=True,
    holdable=False,
    escalates=False,
    needs=frozenset({"chromium"}),
    prepares_each_task=False,
)
