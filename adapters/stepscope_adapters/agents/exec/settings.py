"""Where a program may find its keys and addresses: the shell's variables, and the `.env` files near it."""

import io
import logging
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dotenv import dotenv_values

from stepscope.errors import BadInput
from stepscope.masking import credentials
from stepscope.text_files import read_text

_ENV_FILE = re.compile(r"(?!.*\.(example|sample|template|dist|bak)$)(\.env([.-].+)?|.+\.env)")
_MAX_BYTES = 2**20
_SOURCE_SUFFIXES = (".py", ".js", ".mjs", ".ts", ".sh")

# The library warns of a line that it cannot parse on standard error, which belongs to the program.
logging.getLogger("dotenv").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Variables:
    """These are the variables of one place. Nobody knows whether the program loads a file."""

    place: str
    values: Mapping[str, str]

    def get(self, name: str) -> str:
        return self.values.get(name, "").strip()

    def holds(self, key: str) -> bool:
        return bool(key) and any(value.strip() == key for value in self.values.values())


@dataclass(frozen=True)
class Settings:
    """These are all the places that stepscope can see."""

    shell: Variables
    files: Sequence[Variables]
    named: Sequence[Path] = ()
    """The paths in the command."""

    @classmethod
    def near(cls, argv: Sequence[str], environment: Mapping[str, str]) -> "Settings":
        files = []
        for path in dict.fromkeys(_env_files(argv)):
            with suppress(OSError, BadInput):
                if path.is_file() and path.stat().st_size <= _MAX_BYTES:
                    values = dotenv_values(stream=io.StringIO(read_text(path)))
                    place = os.path.relpath(path)
                    files.append(Variables(place, {name: it for name, it in values.items() if it}))
        return cls(Variables("the shell", environment), files, list(paths_in(argv)))

    @property
    def places(self) -> list[Variables]:
        return [self.shell, *self.files]

    def code_names(self, variable: str) -> bool:
        """Whether a source file in the command, or beside one, has this word."""
        if variable not in self._in_code:
            sources = {each for path in self.named for each in (path, *path.parent.glob("*"))}
            self._in_code[variable] = any(
                variable.encode() in _start_of(path) for path in sources if path.suffix in _SOURCE_SUFFIXES
            )
        return self._in_code[variable]

    @cached_property
    def _in_code(self) -> dict[str, bool]:
        return {}

    def credentials(self, argv: Sequence[str]) -> set[str]:
        """What the variables and the command line hold that must not be stored."""
        found = credentials.in_task({"command": shlex.join(argv)})
        for place in self.places:
            for name, value in place.values.items():
                found |= credentials.in_setting(name, value) | credentials.in_path(value)
        # PWD is named like a password, and a number would match inside others.
        return {it for it in found if not (it.isdigit() or (it.startswith("/") and os.path.lexists(it)))}


def _start_of(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_MAX_BYTES)
    return b""


def paths_in(argv: Sequence[str]) -> Iterator[Path]:
    """The files and folders that a command names: also as `--option=PATH`, as a module, or to `sh -c`."""
    for word in (part for argument in argv for part in dict.fromkeys([argument, *argument.split()[:100]])):
        for name in (word.rpartition("=")[2], word.replace(".", "/") + ".py"):
            if name and os.path.lexists(name):
                yield Path(os.path.abspath(name))  # noqa: PTH100 - A link's own folder is what loaders use.


def _env_files(argv: Sequence[str]) -> Iterator[Path]:
    """Loaders look in the working folder or beside the script, and from there upwards."""
    named = list(paths_in(argv))
    yield from (path for path in named if _ENV_FILE.fullmatch(path.name))
    for folder in dict.fromkeys([Path.cwd(), *(path if path.is_dir() else path.parent for path in named)]):
        with suppress(OSError):
            yield from sorted(path for path in folder.iterdir() if _ENV_FILE.fullmatch(path.name))
        yield from (parent / ".env" for parent in folder.parents)
