"""This module records where a suite's plug-ins came from, so that a stored suite finds them again."""

from pathlib import Path
from typing import Any

from pydantic import Field

from stepscope import plugins
from stepscope.suite.section import Section


class PluginScope(Section):
    """This records the plug-ins of a suite that are not installed."""

    folder: Path | None = None
    """Where `"my_module:Name"` is looked for."""
    files: list[Path] = Field(default_factory=list)
    """The files there that the plug-ins are made of. They are hashed, and sent to a cluster's workers."""
    objects: str | None = None
    """Set if the suite was given Python objects. It is the key for `plugins.supply`."""


def scope_for(stored: Any, folder: Path | None) -> plugins.Scope:
    """The scope that a suite has on record, which may be None, or else that of the files in `folder`."""
    record = PluginScope.model_validate(stored or {})
    folder = record.folder or folder
    return plugins.Scope(folder and folder.resolve(), record.objects)


def record_of(scope: plugins.Scope) -> PluginScope | None:
    if not (scope.files or scope.objects):
        return None
    return PluginScope(folder=scope.folder, files=list(scope.files), objects=scope.objects)
