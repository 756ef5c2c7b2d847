"""The traits of a program under `stepscope exec`."""

from stepscope.kinds.traits import Traits

TRAITS = Traits(graded=False, escalates=False)
