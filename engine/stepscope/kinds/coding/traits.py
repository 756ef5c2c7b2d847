"""This module defines the traits of coding tasks."""

from stepscope.kinds.traits import Traits

TRAITS = Traits(
    report_noun="turn",
    changes_code=True,
    steered_by="message",
    forkable=True,
    escalates=False,
    needs=frozenset({"git", "sandbox"}),
)
