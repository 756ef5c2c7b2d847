"""This module fits a page's text and controls into a grid of character cells.

A cell is wider than a page's letters, so the page cannot just be scaled. Each phrase starts at its own place,
wraps before its neighbour, and pushes down what lies under it.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.cells import cell_len
from rich.text import Text

from stepscope.kinds.browser.page import Page
from stepscope_tui.monitor.views.rows import wrap_styled

Box = tuple[int, int, int, int]
"""Left, top, width and height, in the page's pixels."""

_SAME_LINE, _TOUCHING = 9, 10
"""In pixels."""
_LETTER_SHAPE = 0.42
"""A letter's width, as a share of its line's height."""
_NEVER_WRAPPED = 12


@dataclass
class Phrase:
    """`Phrase` is a control, or some text that flows together, with its place on the page and in the grid."""

    box: Box
    text: Text
    rank: float | None = None
    """The probability of the marked element in it, if there is one."""
    column: int = 0
    row: int = 0
    lines: list[Text] = field(default_factory=list)

    @property
    def line_count(self) -> int:
        """Estimate how many lines it takes on the page."""
        _, _, width, height = self.box
        return max(1, round(math.sqrt(_LETTER_SHAPE * height * len(self.text) / max(width, 1))))

    @property
    def middle(self) -> float:
        """The height of the middle of its first line."""
        return self.box[1] + self.box[3] / self.line_count / 2

    def touches(self, box: Box) -> bool:
        (left, top, width, height), (x, y, across, down) = self.box, box
        return x <= left + width + _TOUCHING and left <= x + across and y < top + height and top < y + down

    def extend(self, other: "Phrase") -> None:
        boxes = self.box, other.box
        left, top = min(box[0] for box in boxes), min(box[1] for box in boxes)
        right, bottom = max(box[0] + box[2] for box in boxes), max(box[1] + box[3] for box in boxes)
        self.box, self.text = (left, top, right - left, bottom - top), self.text + other.text
        self.rank = max((rank for rank in (self.rank, other.rank) if rank is not None), default=None)


def text_parts(page: Page) -> list[tuple[str, str, Box]]:
    """Cut the page's text into the parts that have a box, each with the white space before it.

    There are none if the boxes were not stored, or a secret was taken out of the text after they were.
    """
    count = len(page.text) - page.text.count(" ") - page.text.count("\n")
    if sum(box[4] for box in page.text_boxes) != count or any(box[4] < 1 for box in page.text_boxes):
        return []
    letters = [letter.start() for letter in re.finditer(r"[^ \n]", page.text)]
    parts, taken, end = [], 0, 0
    for left, top, width, height, length in page.text_boxes:
        start, taken = letters[taken], taken + length
        gap, end = page.text[end:start], letters[taken - 1] + 1
        parts.append((gap, page.text[start:end], (left, top, width, height)))
    return parts


def place(phrases: list[Phrase], page: tuple[int, int], width: int, height: int) -> int:
    """Give each phrase its column, row and lines, and return how many rows they take."""
    for phrase in phrases:
        phrase.column = max(0, min(round(phrase.box[0] * width / page[0]), width - 1))
    rooms = {id(phrase): _room(phrase, phrases, width) for phrase in phrases}
    bands = [band for line in _lines(phrases) for band in _fitted(line, rooms, width)]
    # The gaps between lines shrink before anything has to be scrolled to.
    for share in (1, 0.8, 0.6, 0):
        if (used := _stack(bands, width, share * height / page[1])) <= height:
            break
    return used


def _room(phrase: Phrase, phrases: list[Phrase], width: int) -> int:
    """Return how many columns a phrase may take: up to its neighbour, but no fewer than its longest word."""
    left, top, _, height = phrase.box
    beside = (
        it for it in phrases if it.box[0] > left and it.box[1] < top + height and top < it.box[1] + it.box[3]
    )
    room = min((it.column - 1 for it in beside), default=width) - phrase.column
    if phrase.column + room == width and phrase.line_count == 1:  # at the edge it moves left to stay whole
        room = max(room, width // 3)
    whole, word = phrase.text.cell_len, max(map(cell_len, phrase.text.plain.split(" ")))
    least = 2 * _NEVER_WRAPPED if phrase.rank is not None else _NEVER_WRAPPED
    return max(1, min(whole, width, max(room, min(word, 2 * _NEVER_WRAPPED), least)))


def _lines(phrases: list[Phrase]) -> list[list[Phrase]]:
    lines: list[list[Phrase]] = []
    for phrase in sorted(phrases, key=lambda each: each.middle):
        if not lines or phrase.middle - lines[-1][0].middle > _SAME_LINE:
            lines.append([])
        lines[-1].append(phrase)
    return [sorted(line, key=lambda each: each.box[0]) for line in lines]


def _fitted(line: list[Phrase], rooms: dict[int, int], width: int) -> Iterator[list[Phrase]]:
    """Push a line's phrases apart. Those that still do not fit go on in another band of rows."""
    bands, used = [list[Phrase]()], 0
    for phrase in line:
        phrase.lines = wrap_styled(phrase.text, rooms[id(phrase)])
        if used + _width(phrase) > width and bands[-1]:
            bands, used = [*bands, []], 0
        bands[-1].append(phrase)
        used += _width(phrase) + 1
    for band in bands:
        edge = 0
        for phrase in band:
            phrase.column = max(phrase.column, edge)
            edge = phrase.column + _width(phrase) + 1
        edge = width
        for phrase in reversed(band):
            phrase.column = max(0, min(phrase.column, edge - _width(phrase)))
            edge = phrase.column - 1
        yield band


def _stack(bands: list[list[Phrase]], width: int, rows_per_pixel: float) -> int:
    first_free, row = [0] * width, 0
    for band in bands:
        spans = [range(max(0, it.column - 1), min(it.column + _width(it) + 1, width)) for it in band]
        row = max(row, int(band[0].middle * rows_per_pixel), *(first_free[x] for span in spans for x in span))
        for phrase in band:
            phrase.row = row
            for x in range(phrase.column, min(phrase.column + _width(phrase), width)):
                first_free[x] = row + len(phrase.lines)
    return max(first_free)


def _width(phrase: Phrase) -> int:
    return max(line.cell_len for line in phrase.lines)
