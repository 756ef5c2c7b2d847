"""The JSON in a trajectory file, as far as it is whole."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from stepscope.data import Json
from stepscope.errors import BadInput

MAX_BYTES = 256 * 2**20
"""Of one JSON file, or of one entry of an archive."""
MAX_LEVELS = 200
"""The parser's own limit."""

# JavaScript tools cut text in the middle of an emoji, and the parser refuses the half that is left.
_HALF_EMOJI = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE)
_OF_DOCUMENTS = frozenset({"schema_version", "steps", "messages", "role", "eval"})
_LINE_END = re.compile(r"\r\n?")


class NoTrajectory(BadInput):
    """A file of another kind, which is no mistake in a folder."""


@dataclass
class Content:
    rows: list[Json]
    """The one object of a document, the objects of a list, or one object per line."""
    notes: list[str] = field(default_factory=list)
    cut_off: bool = False
    damage: str | None = None
    """Why it is no JSON. `rows` then holds what came before, which can only tell its format."""


def text_of(data: bytes) -> str:
    text = _LINE_END.sub("\n", data.decode(json.detect_encoding(data), errors="replace"))
    if "\\ud" in text or "\\uD" in text:
        return _HALF_EMOJI.sub(lambda found: "\ufffd" if found[1] else found[0], text)
    return text


def value_of(text: str) -> Any:
    """Raises ValueError for what is not JSON, and `BadInput` for what is nested too deeply."""
    try:
        return from_json(text)
    except ValueError as error:
        if str(error).startswith("recursion limit"):
            raise BadInput(f"its JSON is nested more than {MAX_LEVELS} levels deep, the limit") from error
        raise


def content_of(text: str) -> Content:
    text = text.rstrip("\0\n\t ")  # a crash can leave zeros where the rest was to go
    try:
        return Content(_objects(value_of(text)))
    except ValueError as error:
        complaint = str(error)
    if complaint.startswith("EOF"):
        note = "the file is cut off; what is whole was imported"
        return Content(_objects(_whole_part(text)), [note], cut_off=True)
    if not complaint.startswith("trailing characters") and (before := _before_damage(text, complaint)):
        return Content(before, damage=complaint)
    return _by_line(text)


def _objects(value: Any) -> list[Json]:
    return [row for row in (value if isinstance(value, list) else [value]) if isinstance(row, dict)]


def _partly(text: str) -> Any:
    try:
        return from_json(text, allow_partial="trailing-strings")
    except ValueError:
        return None


def _before_damage(text: str, complaint: str) -> list[Json]:
    """The start of a document. Empty for a file of lines, where a damaged first line spoils no other."""
    line, column = map(int, re.findall(r"\d+", complaint)[-2:])
    *before, damaged = text.split("\n", line)[:line]
    start = damaged.encode()[: max(column - 1, 0)].decode(errors="ignore")
    rows = _objects(_partly("\n".join([*before, start])))
    return rows if any(not _OF_DOCUMENTS.isdisjoint(row) for row in rows) else []


def _whole_part(text: str) -> Any:
    """A document without the step that was being written, in which 1234 tokens might read as 12."""
    text = text[: text.rfind("}") + 1]
    for ending in ("]}", "]", "}"):
        with suppress(ValueError):
            return value_of(text + ending)
    value = _partly(text)
    if isinstance(value, dict) and value:
        name, last = value.popitem()
        return value | ({name: last[:-1]} if isinstance(last, list) else {})
    return value[:-1] if isinstance(value, list) else None


def _by_line(text: str) -> Content:
    content, unread, last = Content([]), [], 0
    for last, record in _records(text):
        row, content.cut_off = None, False
        try:
            row = value_of(record) if record.startswith("{") else None
        except ValueError as error:
            content.cut_off = str(error).startswith("EOF")
        if row is None:
            unread.append(last)
        else:
            content.rows.append(row)
    if content.cut_off:
        unread.pop()
        content.notes.append(f"the file is cut off in line {last:,}; what is whole was imported")
    if len(unread) == 1:
        content.notes.append(f"line {unread[0]:,} is not JSON, and was skipped")
    elif unread:
        content.notes.append(f"{len(unread):,} lines are not JSON, and were skipped; first: {unread[0]:,}")
    return content


def _records(text: str) -> Iterator[tuple[int, str]]:
    """Each with its line number. An object that `jq` has spread over several lines is one record."""
    lines = enumerate(text.split("\n"), 1)
    for number, line in lines:
        parts = [line.lstrip("\ufeff").strip().removesuffix(",")]  # each joined file has its mark
        if parts == ["{"]:
            for _, following in lines:
                parts.append(following)
                if following.rstrip() == "}":
                    break
        if parts[0]:
            yield number, "\n".join(parts)
