"""The record of where a suite's plug-ins came from, by which a stored suite finds them again."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from stepscope import plugins
from stepscope.suite.section import Section

T = TypeVar("T")


class PluginScope(Section):
    """The plug-ins of a suite that are not installed."""

    folder: Path | None = None
    """Where `"my_module:Name"` is looked for."""
    files: list[Path] = Field(default_factory=list)
    """The files there that the plug-ins are made of. They are hashed, and sent to a cluster's workers."""
    objects: str | None = None
    """Set if the suite was given Python objects. It is the key for `plugins.supply`."""


def validated_in_scope(
    data: Any, validate: Callable[[Any], T], folder: Path | None
) -> tuple[T, PluginScope | None]:
    """Validate with the plug-ins that a stored suite's `data` has on record, or else those in `folder`."""
    stored = data.get("plugin_scope") if isinstance(data, dict) else None
    before = PluginScope.model_validate(stored or {})
    folder = before.folder or folder
    with plugins.within(plugins.Scope(folder and folder.resolve(), before.objects)) as scope:
        valid = validate(data)
    if not (scope.files or scope.objects):
        return valid, None
    return valid, PluginScope(folder=scope.folder, files=list(scope.files), objects=scope.objects)
