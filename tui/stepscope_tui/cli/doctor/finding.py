"""This module defines the result of one of the doctor's checks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from stepscope.errors import BadInput, Fault


@dataclass(frozen=True)
class Finding:
    """`Finding` says what was checked, and whether it is in order."""

    what: str
    state: Literal["ok", "note", "broken"]
    """A note stops no run: it is a doubt, or trouble in something that is not needed."""
    detail: str
    """With the fix, where there is trouble."""


class Doubt(Exception):
    """A check raises `Doubt` for a problem that is worth telling, but is no reason to fail."""


def found(what: str, check: Callable[[], str], unneeded: str | None = None) -> Finding:
    """Run a check and return its result. `unneeded` says why a run can do without it, if it can."""
    try:
        return Finding(what, "ok", check())
    except Doubt as doubt:
        return Finding(what, "note", str(doubt))
    except (BadInput, Fault, OSError) as error:
        return (
            Finding(what, "note", f"{error} ({unneeded})")
            if unneeded
            else Finding(what, "broken", str(error))
        )
