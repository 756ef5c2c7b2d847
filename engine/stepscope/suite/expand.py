"""This module writes a suite's tasks out in full, with `[defaults]` applied and one task for each row."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from stepscope import plugins
from stepscope.data import Json
from stepscope.errors import BadInput, error_context
from stepscope.log.events import Noticed
from stepscope.suite.plugin_scope import scope_for
from stepscope.suite.schema import Task
from stepscope.suite.source import Source, TaskOrigin

_TASK_KEY = re.compile(r"tasks\[(\d+)\]((?:\.(\w+))?[^:]*): ")


def expanded(source: Source) -> Source:
    """The suite without `defaults` and `each`. What has a wrong shape is left for validation to refuse."""
    data, written = dict(source.data), source.data.get("tasks")
    if not isinstance(written, list) or not (
        "defaults" in data or any(isinstance(task, dict) and "each" in task for task in written)
    ):
        return source
    scope = scope_for(data.get("plugin_scope"), source.folder)
    with error_context(source.label), plugins.within(scope):
        expansion = _Expansion(source, data.pop("defaults", {}))
        for position, task in enumerate(written):
            expansion.add(position, task)
        expansion.refuse_unknown_defaults()
    data["tasks"] = expansion.tasks
    if expansion.files and isinstance(private := data.get("private", []), list):
        data["private"] = [*private, *expansion.files]  # The rows hold the answers.
    return replace(
        source, data=data, origins=expansion.origins, notices=[*source.notices, *expansion.notices]
    )


@contextmanager
def errors_as_written(source: Source) -> Iterator[None]:
    """An error about an expanded task names the table that the user wrote, and the row."""
    try:
        yield
    except BadInput as error:
        place, cause = _TASK_KEY.search(str(error)), str(error)
        if not (source.origins and place):
            raise
        origin = source.origins[int(place[1])]
        table = "defaults" if place[3] in origin.defaults else f"tasks[{origin.position}]"
        row = f"{origin.row}: " if origin.row else ""
        raise BadInput(f"{cause[: place.start()]}{table}{place[2]}: {row}{cause[place.end() :]}") from error


class _Expansion:
    def __init__(self, source: Source, defaults: Any) -> None:
        if not isinstance(defaults, dict):
            raise BadInput("defaults: must be a table")
        self._source, self._defaults = source, defaults
        self._types: set[type[Task] | None] = set()
        self.tasks: list[Any] = []
        self.origins: list[TaskOrigin] = []
        self.files: list[str] = []
        self.notices: list[Noticed] = []

    def add(self, position: int, own: Any) -> None:
        task, taken = own, set()
        task_type = _type_of(own.get("kind", self._defaults.get("kind"))) if isinstance(own, dict) else None
        self._types.add(task_type)
        if isinstance(own, dict):
            task = self._with_defaults(own, (task_type or Task).known_keys())
            taken = task.keys() - own.keys()
        # A plug-in's kind may have a key of that name for itself.
        if task_type is None or "each" not in task or "each" in task_type.model_fields:
            self.tasks.append(task)
            self.origins.append(TaskOrigin(position, taken))
            return
        with error_context("defaults.each" if "each" in taken else f"tasks[{position}].each"):
            if not isinstance(name := task.pop("each"), str):
                raise BadInput("must be a path, in quotes")
            with error_context(name):
                self._add_rows(task, task_type, name, TaskOrigin(position, taken))

    def _with_defaults(self, own: Json, keys: set[str]) -> Json:
        task = {key: value for key, value in self._defaults.items() if key in keys} | own
        for key, default in self._defaults.items():
            # TOML has no null, so false stands for it.
            if own.get(key) is False and not isinstance(default, bool):
                del task[key]
            elif key == "limits" and isinstance(default, dict) and isinstance(own.get(key), dict):
                task[key] = default | own[key]
        return task

    def _add_rows(self, task: Json, task_type: type[Task], name: str, origin: TaskOrigin) -> None:
        from stepscope.suite.each import RowTemplate  # It loads a parser for shell commands.

        file = self._source.folder / Path(name).expanduser()
        template = RowTemplate(task, task_type, file, self._source.tables("secrets"))
        for number, filled in template.tasks():
            self.tasks.append(filled)
            self.origins.append(replace(origin, row=f"{name}: row {number}"))
        self.files.append(str(file.absolute()))
        self.notices += [
            Noticed(text=f"{name} has no column {missing!r}, so {{{missing}}} stays as it is written")
            for missing in template.unfilled()
        ]

    def refuse_unknown_defaults(self) -> None:
        def keys_of(types: set[type[Task] | None]) -> set[str]:
            return {key for task_type in types for key in (task_type or Task).known_keys()}

        if unused := [key for key in self._defaults if key not in keys_of(self._types)]:
            known = keys_of(self._types | {_type_of(kind) for kind in plugins.installed("kinds")})
            if None not in self._types and (key := next((key for key in unused if key not in known), None)):
                raise BadInput(f"defaults.{key}: {plugins.unknown('key', key, known)}")


def _type_of(kind: object) -> type[Task] | None:
    try:
        return getattr(plugins.load("kinds", plugins.find("kinds", kind)), "task_type", None)
    except plugins.BadPlugin:
        return None
