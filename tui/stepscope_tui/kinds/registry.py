"""Finds a task kind's presenter. A kind from outside the project gets the generic one."""

from functools import cache
from importlib import import_module

from stepscope.kinds.registry import BUILT_IN_TRAITS
from stepscope_tui.kinds.base import Presenter, View


def presenter_of(kind: str) -> Presenter:
    return _load(kind if kind in BUILT_IN_TRAITS else "generic")


def own_tabs() -> dict[str, View]:
    """Return the views of all tabs that belong to one kind."""
    return {name: view for kind in BUILT_IN_TRAITS for name, view in presenter_of(kind).own_tabs.items()}


@cache
def _load(folder: str) -> Presenter:
    # A presenter is loaded on first use, since it is built from views that themselves ask for presenters.
    presenter: Presenter = import_module(f"stepscope_tui.kinds.{folder}.presenter").PRESENTER
    return presenter
