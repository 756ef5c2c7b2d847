"""Reads a file of labelled items, as a program writes it or a spreadsheet saves it."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from stepscope import table_files
from stepscope.errors import BadInput, error_context
from stepscope.plugins import unknown

MAX_ITEMS = 100_000

_COLUMNS = ("text", "label", "group")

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
            return _read(path, tuple(labels), (status.st_mtime_ns, status.st_size))
        except OSError as error:
            raise BadInput(error.strerror) from error


@lru_cache(maxsize=64)
def _read(path: Path, labels: tuple[str, ...], _version: tuple[int, int]) -> tuple[Item, ...]:
    text = table_files.text_of(path)
    spelt = _spellings(labels)
    rows = _json_rows(text) if table_files.is_json_lines(path) else _csv_rows(text, spelt)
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


def _json_rows(text: str) -> Iterator[_Row]:
    for number, row in table_files.json_rows(text):
        cells = {}
        for name, value in zip(table_files.folded(list(row)), row.values(), strict=True):
            if name in _COLUMNS and value is not None:
                if not isinstance(value, str):
                    raise BadInput(f"row {number}: {name} must be text")
                cells[name] = value
        yield number, cells


def _csv_rows(text: str, spelt: dict[str, str]) -> Iterator[_Row]:
    if (header := table_files.header_of(text, ("text", "label"))) is None:
        return
    names, first = table_files.folded(header.names), header.first_line
    if "text" not in names or "label" not in names:
        hint = "; JSON Lines must end in .jsonl" if first.startswith(("{", "[")) else ""
        raise BadInput(
            f"needs a header with the columns text and label, but starts with {first[:60]!r}{hint}"
        )
    if twice := [column for column in _COLUMNS if names.count(column) > 1]:
        raise BadInput(f"row {header.number}: has two columns called {twice[0]}")
    label_at = names.index("label")

    def is_row(cells: list[str]) -> bool:
        whole = len(cells) > max(label_at, names.index("text"))
        return whole and _label(cells[label_at].strip(), spelt) is not None

    for number, row in table_files.csv_rows(text, header, is_row):
        yield number, dict(zip(names, row, strict=False))
