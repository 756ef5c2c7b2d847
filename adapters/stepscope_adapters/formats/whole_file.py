"""Reads a file of any format in one go. A format is known by its content, never by a name."""

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol, runtime_checkable

from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope.exchange import import_format
from stepscope.exchange.import_format import Format
from stepscope.exchange.reply_owners import ReplyOwners
from stepscope.exchange.trajectory import Trajectory
from stepscope_adapters.formats import compressed, inspect_ai, partial_json, zip_archive
from stepscope_adapters.formats.partial_json import NoTrajectory
from stepscope_adapters.formats.row_reader import RowFormat, read_all

HEAD_BYTES = 65_536

_OPENS_JSON = re.compile(r"^[ \t]*[{\[]", re.MULTILINE)
_ZIP = b"PK\x03\x04"


class HalfWritten(NoTrajectory):
    """The file is not whole, and its writer may still be at work."""


@runtime_checkable
class FormatWithCompanions(Protocol):
    """This is a format whose files refer to others. `load` gives the document in one, if it can be read."""

    def read_beside(
        self, rows: list[Json], file: Path | None, load: Callable[[Path], Json | None]
    ) -> Iterable[Trajectory]: ...


def may_be_json(head: bytes) -> bool:
    return not head.startswith(_ZIP) and bool(_OPENS_JSON.search(partial_json.text_of(head)))


def read(
    file: Path, formats: Sequence[Format], owners: ReplyOwners, parts: set[Path], is_final: bool
) -> Iterator[Trajectory]:
    """Raises `BadInput` or `OSError`. The files that it refers to are added to `parts`."""
    with compressed.opened(file) as stream:
        head = stream.read(HEAD_BYTES)
        if head.startswith(_ZIP):
            yield from _of_archive(file, head, formats)
            return
        is_json = may_be_json(head)
        too_large = f"is larger than {partial_json.MAX_BYTES // 2**20} MB, the limit"
        if os.fstat(stream.fileno()).st_size > partial_json.MAX_BYTES:
            raise BadInput(too_large) if is_json else NoTrajectory(too_large)
        if not (head or is_final):
            raise HalfWritten("is empty")
        if not is_json:
            raise unknown("is not in a known format" if head else "is empty", formats)
        data = head + stream.read(partial_json.MAX_BYTES + 1 - len(head))
    if len(data) > partial_json.MAX_BYTES:  # a pipe has no size to ask for
        raise BadInput(too_large)

    def load(part: Path) -> Json | None:
        with suppress(OSError, ValueError):
            if part.is_file() and not part.is_symlink() and part.stat().st_size <= partial_json.MAX_BYTES:
                content = partial_json.content_of(partial_json.text_of(part.read_bytes()))
                if (content.cut_off or not content.rows) and not is_final:
                    raise HalfWritten(f"{part.name} is cut off")
                if content.damage:
                    raise BadInput(f"its part {part.name} is not valid JSON: {content.damage}")
                parts.add(part)
                return next(iter(content.rows), None)
        return None

    def trajectories(form: Format, content: partial_json.Content) -> Iterable[Trajectory]:
        if isinstance(form, RowFormat):
            return read_all(form.reader(file, owners), content.rows)
        if content.cut_off and not (is_final or content.has_lines):
            raise HalfWritten("is cut off")
        if isinstance(form, FormatWithCompanions):
            return form.read_beside(content.rows, file, load)
        return form.read(content.rows)

    yield from of_bytes(data, formats, trajectories)


def of_bytes(
    data: bytes,
    formats: Sequence[Format] = (),
    trajectories: Callable[[Format, partial_json.Content], Iterable[Trajectory]] | None = None,
) -> list[Trajectory]:
    """Read the trajectories of any format but an archive."""
    formats = formats or import_format.installed()
    text = partial_json.text_of(data)
    content = partial_json.content_of(text)
    form = next((form for row in content.rows for form in formats if form.recognises(row)), None)
    if form is None:
        what = "is cut off too early to tell its format" if content.cut_off else "is not in a known format"
        raise unknown(what, formats)
    if content.damage:
        raise BadInput(f"looks like {form.name}, but is not valid JSON: {content.damage}")
    is_cut = content.cut_off and not content.has_lines
    given = trajectories(form, content) if trajectories else form.read(content.rows)
    found = [trajectory for trajectory in given if trajectory.turns or (trajectory.claim and not is_cut)]
    refuse_if_none(found, form.name, cut_off=content.cut_off)
    if partial_json.has_bad_text(text):
        content.notes.append(partial_json.BAD_TEXT)
    found[-1].notes[:0] = content.notes
    return found


def refuse_if_none(found: Sequence[Trajectory], name: str, *, cut_off: bool) -> None:
    if not found and cut_off:
        raise BadInput(f"looks like {name}, but is cut off before its first whole step")
    if not found:
        raise NoTrajectory(f"looks like {name}, but holds no step of an agent, or none of its own")


def unknown(what: str, formats: Sequence[Format]) -> NoTrajectory:
    return NoTrajectory(f"{what}; the known formats are {', '.join(form.name for form in formats)}")


def _of_archive(file: Path, head: bytes, formats: Sequence[Format]) -> Iterator[Trajectory]:
    if not any(isinstance(form, inspect_ai.InspectFormat) for form in formats):
        raise unknown("is a zip file", formats)
    ours = file.suffix == ".eval" or b"_journal/" in head
    try:
        with file.open("rb") as stream:
            log, is_cut = zip_archive.opened(stream, even_if_cut=ours)
            if (header := inspect_ai.header_of(log)) is None or (is_cut and len(log.namelist()) < 2):
                if is_cut:
                    raise zipfile.BadZipFile("it has no whole sample")
                raise unknown("is a zip file, but no Inspect log", formats)
            for trajectory in inspect_ai.read_archive(log, header):
                trajectory.notes += ["the log is cut off; its whole samples were imported"] * is_cut
                yield trajectory
    except zip_archive.DAMAGE as error:
        raise (BadInput if ours else NoTrajectory)(
            f"is a zip file that is cut off or damaged: {error}"
        ) from error
