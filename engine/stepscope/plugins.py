"""Finds adapters by entry point, so that a user's plug-in comes in by the same door as ours."""

import difflib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from stepscope.errors import BadInput

Group = Literal["apis", "providers", "kinds", "hooks", "environments", "suites"]


@cache
def installed(group: Group) -> dict[str, EntryPoint]:
    """The group's entry points by name, without importing any."""
    return {point.name: point for point in entry_points(group=f"stepscope.{group}")}


@cache
def load(group: Group, name: str) -> Any:
    if name not in installed(group):
        raise BadInput(unknown(group.removesuffix("s"), name, installed(group)))
    return installed(group)[name].load()


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones, with the nearest of them."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(name.lower(), names, n=1):
        return f"unknown {what} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {what} {name!r}; known: {', '.join(names) or 'none'}"
