"""This module adds tasks to the end of a suite's file, and keeps all that is in it."""

import tomllib
from pathlib import Path

import tomlkit

from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope.suite.source import Source, read_file
from stepscope.text_files import read_text


class SuiteFile:
    """A suite's file need not exist until its first task is added."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._data: Json = read_file(path).data if path.exists() else {}
        try:  # This is found out before any task is proved.
            tomllib.loads(f"{self._text()}\n[[tasks]]")
        except tomllib.TOMLDecodeError as error:
            raise BadInput(f"{path}: tasks: must be written as [[tasks]] for more to be added") from error

    @property
    def folder(self) -> Path:
        return self.path.absolute().parent

    def task_with(self, text: str) -> str | None:
        """The id of a task whose `hidden` folder has this text in its path."""
        tasks = self._data.get("tasks", [])
        return next((str(task.get("id")) for task in tasks if text in str(task.get("hidden"))), None)

    def with_only(self, task: Json) -> Source:
        """The suite as it would grade this task."""
        shared: Json = {key: self._data[key] for key in ("defaults", "limits") if key in self._data}
        return Source(str(self.path), {"name": self.path.stem, **shared, "tasks": [task]}, self.folder)

    def add(self, task: Json, comment: str) -> None:
        lines = [f"# {comment}", "[[tasks]]", *(f"{key} = {_value(value)}" for key, value in task.items())]
        before = self._text().rstrip("\n")
        newline = "\r\n" if before and b"\r\n" in self.path.read_bytes() else "\n"
        text = "\n".join([before, "", *lines] if before else lines)
        self.path.write_text(f"{text}\n", encoding="utf-8", newline=newline)

    def _text(self) -> str:
        return read_text(self.path) if self.path.exists() else ""


def _value(value: str | list[dict[str, str]]) -> str:
    if isinstance(value, str):
        has_lines = "\n" in value and "\r" not in value
        return tomlkit.string(value, multiline=has_lines).as_string()
    tables = (", ".join(f"{key} = {_value(text)}" for key, text in table.items()) for table in value)
    return f"[{', '.join(f'{{ {table} }}' for table in tables)}]"
