"""Reads a file of labelled items, as a program writes it or a spreadsheet saves it."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from stepscope.data import from_json, to_json
from stepscope.errors import BadInput, error_context
from stepscope.kinds.classify import tsv
from stepscope.plugins import unknown
from stepscope.text_files import read_text

MAX_ITEMS = 100_000
MAX_BYTES = 256 * 2**20

_COLUMNS = ("text", "label", "group")
_DELIMITERS = ",;\t|"
_MAX_HEADER_LINE = 20

# A row's number, as a spreadsheet or an editor shows it, and its cells by column.
_Row = tuple[int, dict[str, str]]


@dataclass(frozen=True, slots=True)
class Item:
    """An item is one text to classify, with its right label."""

    text: str
    label: str
    group: str | None = None


def read(path: Path, labels: Sequence[str]) -> tuple[Item, ...]:
    """Raises `BadInput("file: row N: cause")`."""
    with error_context(str(path)):
        try:
            status = path.stat()
            if status.st_size > MAX_BYTES:
                raise BadInput(f"may be at most {MAX_BYTES >> 20} MB")
            return _read(path, tuple(labels), (status.st_mtime_ns, status.st_size))
        except OSError as error:
            raise BadInput(error.strerror) from error


@lru_cache(maxsize=64)
def _read(path: Path, labels: tuple[str, ...], _version: tuple[int, int]) -> tuple[Item, ...]:
    text = read_text(path)
    spelt = _spellings(labels)
    rows = _json_rows(text) if path.suffix.lower() in (".jsonl", ".ndjson") else _csv_rows(text, spelt)
    items = tuple(_item(number, cells, spelt, labels) for number, cells in islice(rows, MAX_ITEMS + 1))
    if not items:
        raise BadInput("has no items")
    if len(items) > MAX_ITEMS:
        raise BadInput(f"may have at most {MAX_ITEMS:,} items; split it into several tasks")
    return items


def _spellings(labels: Sequence[str]) -> dict[str, str]:
    """Each label as written, and in any case where that tells it from the others."""
    folded = [_folded(label.strip()) for label in labels]
    loose = {form: label for form, label in zip(folded, labels, strict=True) if folded.count(form) == 1}
    return loose | {label: label for label in labels}


def _item(number: int, cells: dict[str, str], spelt: dict[str, str], labels: Sequence[str]) -> Item:
    text, written, group = (cells.get(column, "").strip() for column in _COLUMNS)
    if not (text and written):
        raise BadInput(f"row {number}: has no {'label' if text else 'text'}")
    label = _label(written, spelt)
    if label is None:
        raise BadInput(f"row {number}: {unknown('label', written[:80], labels)}")
    return Item(text, label, group or None)


def _label(written: str, spelt: dict[str, str]) -> str | None:
    return spelt.get(written) or spelt.get(_folded(written))


def _folded(label: str) -> str:
    """An accent may be a character of its own, as in text from macOS."""
    return unicodedata.normalize("NFC", label.casefold())


def _names(header: Sequence[str]) -> list[str]:
    return [name.strip().casefold() for name in header]


def _json_rows(text: str) -> Iterator[_Row]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = from_json(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise BadInput(f"row {number}: is not a JSON object; write each item on one line")
        cells = {}
        for name, value in zip(_names(list(row)), row.values(), strict=True):
            if name in _COLUMNS and value is not None:
                if isinstance(value, dict | list):
                    raise BadInput(f"row {number}: {name} must be text")
                cells[name] = value if isinstance(value, str) else to_json(value).decode()
        yield number, cells


def _csv_rows(text: str, spelt: dict[str, str]) -> Iterator[_Row]:
    csv.field_size_limit(MAX_BYTES)
    lines = io.StringIO(text)
    header_row, header, delimiter = _header(lines)
    if twice := [column for column in _COLUMNS if header.count(column) > 1]:
        raise BadInput(f"row {header_row}: has two columns called {twice[0]}")
    number, body, label_at = header_row, list(lines), header.index("label")

    def is_row(cells: list[str]) -> bool:
        whole = len(cells) > max(label_at, header.index("text"))
        return whole and _label(cells[label_at].strip(), spelt) is not None

    rows: Iterator[list[str]]
    if delimiter == "\t" and not tsv.is_quoted(body, is_row):
        rows = (line.removesuffix("\n").split("\t") for line in body)
    else:
        rows = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for number, row in enumerate(rows, header_row + 1):
            if "".join(row[len(header) :]).strip():
                raise BadInput(
                    f"row {number}: has more cells than the header; quote any text that holds {delimiter!r}"
                )
            if "".join(row).strip() and _names(row) != header:
                yield number, dict(zip(header, row, strict=False))
    except csv.Error as error:
        raise BadInput(
            f"row {number + 1}: its quotes do not pair up; write a quote inside text twice"
        ) from error


def _header(lines: Iterator[str]) -> tuple[int, list[str], str]:
    """Read up to the header, past any title. The delimiter is the one that sets its columns apart."""
    first = ""
    filled = ((n, line) for n, line in enumerate(lines, 1) if line.strip().strip(f'{_DELIMITERS} "'))
    for number, line in islice(filled, _MAX_HEADER_LINE):
        first = first or line.strip()
        for delimiter in _DELIMITERS:
            names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            if "text" in names and "label" in names:
                return number, names, delimiter
    if not first:
        raise BadInput("has no items")
    hint = "; JSON Lines must end in .jsonl" if first.startswith(("{", "[")) else ""
    raise BadInput(f"needs a header with the columns text and label, but starts with {first[:60]!r}{hint}")
