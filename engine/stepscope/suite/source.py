"""This module finds a suite's source, which is a TOML file or a built-in name."""

import tomllib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from stepscope import plugins
from stepscope.data import Json
from stepscope.errors import BadInput, error_context
from stepscope.text_files import read_text

MAX_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Source:
    """This is a suite before validation. An entry point in `stepscope.suites` returns one."""

    label: str
    """What error messages call it."""
    data: Json
    folder: Path
    """What its paths are relative to."""
    file: Path | None = None
    only: Collection[str] | None = None
    """The ids of the tasks to keep, where not all are."""

    def with_only(self, tasks: Collection[str]) -> "Source":
        return replace(self, only=tasks)


def read_file(path: Path) -> Source:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path}: a suite may be at most {MAX_BYTES // 2**20} MB")
        with error_context(str(path)):
            data = tomllib.loads(read_text(path))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: is not valid TOML: {error}") from error
    except RecursionError as error:
        raise BadInput(f"{path}: is nested too deeply") from error
    return Source(str(path), {"name": path.stem, **data}, path.absolute().parent, path.resolve())


def built_in(name: str) -> Source:
    source: Source = plugins.load("suites", name)()
    return source


def find(name: str) -> Source:
    """The suite in the file `name`, else the built-in one of that name."""
    names = plugins.installed("suites")
    path = Path(name).expanduser()
    if name in names and not path.is_file():
        return built_in(name)
    if not path.exists():
        raise BadInput(f"{name}: no such file, nor a built-in suite ({', '.join(sorted(names))})")
    return read_file(path)
