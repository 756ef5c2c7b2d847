"""Tells a spreadsheet's TSV, which quotes cells as CSV does, from plain TSV, where a quote is only text."""

import csv
import re
from collections.abc import Callable, Sequence

_QUOTED_CELL = re.compile(r' *"(?:[^"]++|"")*+"')


def is_quoted(lines: Sequence[str], is_row: Callable[[list[str]], bool]) -> bool:
    """`is_row` says whether these cells make a whole row of the file."""
    reader = csv.reader(lines, delimiter="\t", skipinitialspace=True, strict=True)
    start, needs_quotes, stray_quotes = 0, False, False
    try:
        for record in reader:
            split = [line.removesuffix("\n").split("\t") for line in lines[start : reader.line_num]]
            start, rows = reader.line_num, sum(map(is_row, split))
            if rows > 1 or (rows and not is_row(record)):
                return False  # Two quotes that happen to pair up would join rows or cells.
            if len(split) > 1 or len(split[0]) > len(record):
                needs_quotes = True
            else:
                stray_quotes |= any('"' in cell and not _QUOTED_CELL.fullmatch(cell) for cell in split[0])
    except csv.Error:
        return False
    return needs_quotes or not stray_quotes
