"""Rewords error messages for a Python caller, who has keywords where the command line has flags."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from stepscope.errors import BadInput

P = ParamSpec("P")
R = TypeVar("R")

_FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]*[a-z])")
_RENAMED = {"model": "models", "setup": "setups", "task": "tasks", "from": "from_run", "with": "with_file"}


def with_keywords_in_errors(function: Callable[P, R]) -> Callable[P, R]:
    """A `BadInput` from the function says `verifier=` for `--verifier`, if the function has that keyword."""
    keywords = inspect.signature(function).parameters

    def as_keyword(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        if name.startswith("no_") and name[3:] in keywords:
            return f"{name[3:]}=False"
        return next((f"{each}=" for each in (name, _RENAMED.get(name)) if each in keywords), flag[0])

    @wraps(function)
    def reworded(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except BadInput as error:
            error.with_flags = error.with_flags or str(error)
            error.args = (_FLAG.sub(as_keyword, error.with_flags),)
            raise

    return reworded
