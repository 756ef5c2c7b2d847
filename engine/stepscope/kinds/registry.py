"""Looks up a task kind's traits by its name. It imports no kind's code, so it is safe on any stored name."""

from stepscope.kinds.artifact.traits import TRAITS as ARTIFACT
from stepscope.kinds.browser.traits import TRAITS as BROWSER
from stepscope.kinds.classify.traits import TRAITS as CLASSIFY
from stepscope.kinds.coding.traits import TRAITS as CODING
from stepscope.kinds.exec.traits import TRAITS as EXEC
from stepscope.kinds.traits import Traits

BUILT_IN_TRAITS = {
    "browser": BROWSER,
    "coding": CODING,
    "artifact": ARTIFACT,
    "classify": CLASSIFY,
    "exec": EXEC,
}
_OUTSIDE = Traits()


def traits_of(kind: str) -> Traits:
    return BUILT_IN_TRAITS.get(kind, _OUTSIDE)
