"""This module defines the traits of classify tasks."""

from stepscope.kinds.traits import Traits

TRAITS = Traits(report_noun="item", step_noun="item", scored=True, itemized=True, rebuilds_questions=True)
