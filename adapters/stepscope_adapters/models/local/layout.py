"""This module finds where each element stands in the page's text: its row, its position and its heading."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from stepscope.data import Json

_NUMBER = r"\d[\d,]*(?:\.\d+)?"
_MEASURES = {
    "price": re.compile(rf"[$£€¥] ?({_NUMBER})|({_NUMBER}) ?(?:[$£€]|USD|EUR|GBP)"),
    "rating": re.compile(
        rf"(?i)({_NUMBER}) ?(?:stars?|★|/ ?(?:5|10)\b|out of)|(?:rat\w+|score):? ({_NUMBER})"
    ),
    "other": re.compile(rf"({_NUMBER})\D*$"),
}
_ROW_LINES = 4
_ROW_LENGTH = 200
_LOOK_AHEAD = 40


@dataclass
class TextPosition:
    """This says where one element stands in the page's text."""

    row: str = ""
    """The text that belongs with the element, less the labels that every row has."""
    above: str = ""
    """The nearest plain line before it, such as a heading or a group's legend."""
    in_body: bool = False
    in_sentence: bool = False
    position: int = 1
    peers: int = 1
    """How many elements on screen look like the same part of another row."""

    def measure(self, kind: str, label: str) -> float | None:
        found = _MEASURES[kind].search(self.row) or (kind != "other" and _MEASURES[kind].search(label))
        return float(found[found.lastindex or 0].replace(",", "")) if found else None


class Layout:
    """A layout finds the position of each element in the page's text."""

    def __init__(self, elements: list[Json], text: str) -> None:
        self._lines = text.split("\n")
        self._rest = list(self._lines)
        """Each line less the labels in it."""
        self._at = self._locate(elements)
        self._taken = set(self._at)
        self._plain = [n for n, line in enumerate(self._lines) if n not in self._taken and line.strip()]
        self.heading = " ".join(self._lines[n] for n in self._plain[:2] if len(self._lines[n]) < 80)
        self.plain_text = "\n".join(self._rest)
        counts = Counter(element["label"] for element in elements)
        self._repeated = {label for label, count in counts.items() if count > 2}
        self.places = [self._place(elements, i) for i in range(len(elements))]

        groups = defaultdict(list)
        for element, place in zip(elements, self.places, strict=True):
            look = (place.in_body, bool(place.row), bool(re.search(r"\d", place.row)))
            ticked = "checked" in element
            shape = element["label"] if counts[element["label"]] > 1 else None if ticked else look
            groups[element["role"], shape].append(place)
        for peers in groups.values():
            for position, place in enumerate(peers, 1):
                place.position, place.peers = position, len(peers)

    def _locate(self, elements: list[Json]) -> list[int | None]:
        """The line of each label. Elements and text are both in reading order."""
        found: list[int | None] = []
        start = 0
        for element in elements:
            label, ahead = element["label"], range(start, min(start + _LOOK_AHEAD, len(self._rest)))
            lines = [n for n in ahead if label and label in self._rest[n]]
            # A heading may repeat the word of a link just below it.
            line = next((n for n in lines[:2] if self._rest[n].strip() == label), lines[0] if lines else None)
            if line is not None and lines[0] <= start + 1:
                line = lines[0]
            if line is not None:
                self._rest[line], start = self._rest[line].replace(label, "", 1), line
            found.append(line)
        return found

    def _place(self, elements: list[Json], i: int) -> TextPosition:
        element, line = elements[i], self._at[i]
        known = next((at for at in self._at[i::-1] if at is not None), -1)
        before = [n for n in self._plain if n <= known + (line is None)]
        place = TextPosition(
            above=self._lines[before[-1]][:_ROW_LENGTH] if before else "", in_body=bool(before)
        )
        place.in_sentence = line is not None and len(self._rest[line].split()) > 3
        # The browser gives a row only where labels repeat, so a title borrows that of its button.
        neighbours = (
            other.get("context") or ""
            for other in elements[i + 1 : i + 4]
            if other["label"] in self._repeated
        )
        label = element["label"]
        row = element.get("context") or next(
            (row for row in neighbours if label and label in row), ""
        ).replace(label, "", 1)
        if not row and line is None and " " in label:  # a spoken name, such as "Add Iced Tea"
            row = next(
                (text for text in self._lines[max(known, 0) :] if label.partition(" ")[2] in text), ""
            )[:_ROW_LENGTH]
        if not row and line is not None:
            following = range(line + 1, min(line + _ROW_LINES, len(self._lines)))
            end = next((n for n in following if n in self._taken), following.stop)
            row = " ".join([self._rest[line], *self._lines[line + 1 : end]])[:_ROW_LENGTH] * place.in_body
        place.row = " ".join(word for word in row.split() if word not in self._repeated)
        return place
