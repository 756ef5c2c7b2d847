"""Finds the trajectories in files and folders. A format is known by its content, never by a name."""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope.exchange.trajectory import Trajectory
from stepscope_adapters.formats import (
    atif,
    claude_code,
    codex,
    inspect_ai,
    mini_swe_agent,
    partial_json,
    zip_archive,
)
from stepscope_adapters.formats.partial_json import NoTrajectory


class Format(Protocol):
    name: str

    def recognises(self, row: Json) -> bool:
        """Whether a file with this object in it is of the format."""

    def read(self, rows: list[Json]) -> Iterator[Trajectory]: ...


FORMATS: tuple[Format, ...] = (
    atif.AtifFormat(),
    claude_code.ClaudeCodeFormat(),
    codex.CodexFormat(),
    mini_swe_agent.MiniSweAgentFormat(),
    inspect_ai.InspectFormat(),
)
KNOWN = ", ".join(known.name for known in FORMATS)

_HEAD_BYTES = 65_536
_OPENS_JSON = re.compile(r"^[ \t]*[{\[]", re.MULTILINE)


class Search:
    """Goes on past a bad file, so that it does not cost the good ones."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = paths
        self.refusals: list[str] = []
        self.skipped = 0

    def __iter__(self) -> Iterator[tuple[Path, Trajectory]]:
        for path in self._paths:
            folder, found, refused = os.path.isdir(path), 0, len(self.refusals)  # noqa: PTH112 (never raises)
            for file in self._files(path) if folder else [path]:
                try:
                    for trajectory in read(file):
                        found += 1
                        yield file, trajectory
                except BadInput as error:
                    if folder and isinstance(error, NoTrajectory):
                        self.skipped += 1
                    else:
                        self.refusals.append(f"{file}: {error}")
            if not found and len(self.refusals) == refused:
                self.refusals.append(f"{path}: holds no trajectory; the known formats are {KNOWN}")

    def _files(self, folder: Path) -> Iterator[Path]:
        def refuse(error: OSError) -> None:
            self.refusals.append(f"{error.filename}: {error.strerror}")

        for parent, folders, names in os.walk(folder, onerror=refuse):
            folders[:] = sorted(name for name in folders if name != ".git")
            for name in sorted(names):
                if os.path.isfile(file := Path(parent, name)):  # noqa: PTH113
                    yield file
                else:
                    self.skipped += 1  # a pipe would never end


def read(file: Path) -> Iterator[Trajectory]:
    """Raises `BadInput`, whose message follows the file's name."""
    try:
        with file.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
            if head.startswith(b"PK\x03\x04"):
                yield from _of_archive(file, head)
                return
            is_json = bool(_OPENS_JSON.search(partial_json.text_of(head)))
            too_large = f"is larger than {partial_json.MAX_BYTES // 2**20} MB, the limit"
            if os.fstat(stream.fileno()).st_size > partial_json.MAX_BYTES:
                raise BadInput(too_large) if is_json else NoTrajectory(too_large)
            if not is_json:
                raise _unknown("is not in a known format" if head else "is empty")
            data = head + stream.read(partial_json.MAX_BYTES + 1 - len(head))
    except OSError as error:
        raise BadInput(error.strerror or str(error)) from error
    if len(data) > partial_json.MAX_BYTES:  # a pipe has no size to ask for
        raise BadInput(too_large)
    yield from of_bytes(data)


def of_bytes(data: bytes) -> list[Trajectory]:
    """Of any format but an archive."""
    text = partial_json.text_of(data)
    content = partial_json.content_of(text)
    form = next((form for row in content.rows for form in FORMATS if form.recognises(row)), None)
    if form is None:
        raise _unknown(
            "is cut off too early to tell its format" if content.cut_off else "is not in a known format"
        )
    if content.damage:
        raise BadInput(f"looks like {form.name}, but is not valid JSON: {content.damage}")
    found = [trajectory for trajectory in form.read(content.rows) if trajectory.turns or trajectory.claim]
    if not found and content.cut_off:
        raise BadInput(f"looks like {form.name}, but is cut off before its first whole step")
    if not found:
        raise NoTrajectory(f"looks like {form.name}, but holds no step of an agent")
    if "\ufffd" in text[:-1]:  # the last is where a cut fell inside a character
        content.notes.append("some characters were not valid text, and show as \ufffd")
    found[-1].notes[:0] = content.notes
    return found


def _of_archive(file: Path, head: bytes) -> Iterator[Trajectory]:
    try:
        with zipfile.ZipFile(file) as log:
            if (header := inspect_ai.header_of(log)) is None:
                raise _unknown("is a zip file, but no Inspect log")
            yield from inspect_ai.read_archive(log, header)
    except zip_archive.DAMAGE as error:
        ours = file.suffix == ".eval" or b"_journal/" in head
        raise (BadInput if ours else NoTrajectory)(
            f"is a zip file that is cut off or damaged: {error}"
        ) from error


def _unknown(what: str) -> NoTrajectory:
    return NoTrajectory(f"{what}; the known formats are {KNOWN}")
