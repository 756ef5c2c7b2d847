"""Run suites, read stores and write plug-ins. The names in `__all__` are public; the modules are not."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Answer",
    "Attempt",
    "BadInput",
    "Claim",
    "DecisionModel",
    "Fault",
    "Question",
    "Reply",
    "Run",
    "Step",
    "StopHook",
    "Store",
    "Verdict",
    "run",
]

if TYPE_CHECKING:
    from stepscope.api.plugins import Claim, DecisionModel, Reply, StopHook
    from stepscope.api.records import Attempt, Run, Step, Verdict
    from stepscope.api.runs import run
    from stepscope.api.store import Store
    from stepscope.errors import BadInput, Fault
    from stepscope.models.base import Answer, Question
else:
    # Every import of the engine passes through here, so each name is loaded on its first use.
    _HOMES = {
        "api.plugins": ("Claim", "DecisionModel", "Reply", "StopHook"),
        "api.store": ("Store",),
        "api.records": ("Attempt", "Run", "Step", "Verdict"),
        "api.runs": ("run",),
        "errors": ("BadInput", "Fault"),
        "models.base": ("Answer", "Question"),
    }

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
