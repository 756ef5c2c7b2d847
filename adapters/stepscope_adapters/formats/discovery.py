"""Finds the trajectories in files and folders. A format is known by its content, never by a name."""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from stepscope.errors import BadInput
from stepscope.exchange import import_format
from stepscope.exchange.import_format import Format
from stepscope.exchange.trajectory import Trajectory
from stepscope_adapters.formats import inspect_ai, partial_json, zip_archive
from stepscope_adapters.formats.partial_json import NoTrajectory

_HEAD_BYTES = 65_536
_OPENS_JSON = re.compile(r"^[ \t]*[{\[]", re.MULTILINE)


class Search:
    """A search yields the trajectories under some paths. It goes on past a bad file, and notes why."""

    def __init__(self, paths: Iterable[Path], formats: Sequence[Format] = ()) -> None:
        self._paths, self._formats = paths, formats or import_format.installed()
        self.refusals: list[str] = []
        self.skipped = 0

    def __iter__(self) -> Iterator[tuple[Path, Trajectory]]:
        for path in self._paths:
            folder, found, refused = os.path.isdir(path), 0, len(self.refusals)  # noqa: PTH112 (never raises)
            for file in self._files(path) if folder else [path]:
                try:
                    for trajectory in read(file, self._formats):
                        found += 1
                        yield file, trajectory
                except BadInput as error:
                    if folder and isinstance(error, NoTrajectory):
                        self.skipped += 1
                    else:
                        self.refusals.append(f"{file}: {error}")
            if not found and len(self.refusals) == refused:
                self.refusals.append(f"{path}: {_unknown('holds no trajectory', self._formats)}")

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


def read(file: Path, formats: Sequence[Format] = ()) -> Iterator[Trajectory]:
    """Raises `BadInput`, whose message follows the file's name. By default every format is tried."""
    formats = formats or import_format.installed()
    try:
        with file.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
            if head.startswith(b"PK\x03\x04"):
                yield from _of_archive(file, head, formats)
                return
            is_json = bool(_OPENS_JSON.search(partial_json.text_of(head)))
            too_large = f"is larger than {partial_json.MAX_BYTES // 2**20} MB, the limit"
            if os.fstat(stream.fileno()).st_size > partial_json.MAX_BYTES:
                raise BadInput(too_large) if is_json else NoTrajectory(too_large)
            if not is_json:
                raise _unknown("is not in a known format" if head else "is empty", formats)
            data = head + stream.read(partial_json.MAX_BYTES + 1 - len(head))
    except OSError as error:
        raise BadInput(error.strerror or str(error)) from error
    if len(data) > partial_json.MAX_BYTES:  # a pipe has no size to ask for
        raise BadInput(too_large)
    yield from of_bytes(data, formats)


def of_bytes(data: bytes, formats: Sequence[Format] = ()) -> list[Trajectory]:
    """Of any format but an archive."""
    formats = formats or import_format.installed()
    text = partial_json.text_of(data)
    content = partial_json.content_of(text)
    form = next((form for row in content.rows for form in formats if form.recognises(row)), None)
    if form is None:
        what = "is cut off too early to tell its format" if content.cut_off else "is not in a known format"
        raise _unknown(what, formats)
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


def _of_archive(file: Path, head: bytes, formats: Sequence[Format]) -> Iterator[Trajectory]:
    if not any(isinstance(form, inspect_ai.InspectFormat) for form in formats):
        raise _unknown("is a zip file", formats)
    try:
        with zipfile.ZipFile(file) as log:
            if (header := inspect_ai.header_of(log)) is None:
                raise _unknown("is a zip file, but no Inspect log", formats)
            yield from inspect_ai.read_archive(log, header)
    except zip_archive.DAMAGE as error:
        ours = file.suffix == ".eval" or b"_journal/" in head
        raise (BadInput if ours else NoTrajectory)(
            f"is a zip file that is cut off or damaged: {error}"
        ) from error


def _unknown(what: str, formats: Sequence[Format]) -> NoTrajectory:
    return NoTrajectory(f"{what}; the known formats are {', '.join(form.name for form in formats)}")
