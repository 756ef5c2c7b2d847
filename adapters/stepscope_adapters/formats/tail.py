"""Reads the rows of a JSON Lines file from where the last reading stopped."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope_adapters.formats.partial_json import MAX_BYTES, LineNotes, text_of

_BLOCK_BYTES = 2**18
_MARK_BYTES = 256
_OTHER_LAYOUT = re.compile(rb"\A(?:\xef\xbb\xbf)?\s*\[\s*\{|^(?:\xef\xbb\xbf)?\{\s*$|\r[^\n]", re.MULTILINE)


def has_a_row_per_line(head: bytes) -> bool:
    """Other layouts and encodings are read whole."""
    return json.detect_encoding(head).startswith("utf-8") and not _OTHER_LAYOUT.search(head)


class Tail:
    """A tail is a place in a file. It holds the file open only while it reads."""

    def __init__(self, file: Path) -> None:
        self.file, self.offset, self.notes = file, 0, LineNotes()
        self._first = self._last = b""
        """The bytes at the start of the file and before the offset, which a replaced file lacks."""

    def change(self) -> str | None:
        """Say what has happened to the part that was read. Raises `OSError`."""
        with self.file.open("rb") as stream:
            if os.fstat(stream.fileno()).st_size < self.offset:
                return "has shrunk"
            first = stream.read(len(self._first))
            stream.seek(self.offset - len(self._last))
            return (
                None if (first, stream.read(len(self._last))) == (self._first, self._last) else "was replaced"
            )

    def rows(self, *, is_final: bool) -> Iterator[Json]:
        """Unless `is_final`, a last line that is not yet a whole object waits for its end."""
        while lines := self._lines():
            for line in lines:
                is_whole = line.endswith(b"\n")
                rows = LineNotes().rows(text_of(line)) if not (is_whole or is_final) else None
                if rows == []:
                    return
                self.offset += len(line)
                self._first += line[: _MARK_BYTES - len(self._first)]
                self._last = (self._last + line[-_MARK_BYTES:])[-_MARK_BYTES:]
                yield from self.notes.rows(text_of(line))

    def _lines(self) -> list[bytes]:
        with self.file.open("rb") as stream:
            if os.fstat(stream.fileno()).st_size > MAX_BYTES:
                raise BadInput(f"is larger than {MAX_BYTES // 2**20} MB, the limit")
            stream.seek(self.offset)
            return stream.readlines(_BLOCK_BYTES)
