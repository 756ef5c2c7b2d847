"""The stretches of a goal that could be typed into a field, and their features."""

import re
from dataclasses import dataclass

import numpy as np

from stepscope.data import Json
from stepscope_adapters.local import words
from stepscope_adapters.local.encoder import Floats
from stepscope_adapters.local.goal import Goal
from stepscope_adapters.local.head import Table

SHORT = 5
"""A span of more pieces than this must run to the end of its sentence."""
LONGEST = 30

_PIECE = re.compile(rf"\(?(?:{words.QUOTED.pattern})[.,;:!?)]*|\S+")
_SHAPES = {
    "capital": re.compile(r"^[A-Z]"),
    "digits": re.compile(r"\d"),
    "number": re.compile(r"^\d{1,3}$"),
    "year": re.compile(r"^(19|20)\d\d$"),
    "email": re.compile(r"\w@\w"),
}
_LINKS = (
    *("for", "as", "is to", "with using", "by", "from", "in into on at", "and then", "the a an my", "of"),
    *("about regarding", "saying asking that", "called named titled"),
)
_FIELD_KINDS = {
    "search": ("search", "keywords", "what are you looking for?"),
    "name": ("name", "full name", "author"),
    "first name": ("first name",),
    "last name": ("last name", "surname"),
    "user": ("username", "login"),
    "email": ("email", "email address"),
    "password": ("password",),
    "number": ("quantity", "number of people", "amount"),
    "date": ("date", "year"),
    "address": ("street address", "address"),
    "city": ("city", "town"),
    "code": ("code", "postcode", "phone", "order number"),
    "message": ("message", "comments", "note"),
    "subject": ("subject", "title"),
}
_BY_FIELD = ("label_word", "label_like", "typed_elsewhere", "clicked", "on_page")
# Pieces near a span, as one of its ends and a step from it. Of the far ones, only `_BY_FIELD` counts.
_NEAR = {"first": (0, 0), "last": (1, 0), "before": (0, -1), "before2": (0, -2), "after": (1, 1)}
_FAR = {"before3": (0, -3), "after2": (1, 2), "after3": (1, 3)}
# What a kind of field expects of its text: each of these is paired with each kind.
_TELLING = (
    *(f"inside_{trait}" for trait in (*_SHAPES, "sentence")),
    *("single", "before_for", "before_as", "before_about regarding", "before_saying asking that"),
)


@dataclass(frozen=True)
class _Piece:
    """A quotation, or what stands between two spaces, without the punctuation around it."""

    start: int
    end: int
    quoted: bool
    closer: str


def _pieces(text: str) -> list[_Piece]:
    pieces = []
    for found in _PIECE.finditer(text):
        if group := found.lastindex:
            start, end = found.span(group)
        else:
            start = found.end() - len(found[0].lstrip("(["))
            end = found.start() + len(found[0].rstrip(".,;:!?)]"))
        if start < end:
            pieces.append(_Piece(start, end, bool(group), text[end : found.end()]))
    return pieces


class Spans:
    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        pieces = _pieces(goal.text)
        traits = [self._traits(piece) for piece in pieces]
        bounds = [(first, last) for first in range(len(pieces)) for last in _ends(traits, first)]
        self.texts = [goal.text[pieces[first].start : pieces[last].end] for first, last in bounds]
        self._bounds = np.array(bounds, int).reshape(-1, 2)
        self._traits_table = Table.of(traits, {})
        starts = [word.start() for word in words.WORD.finditer(goal.text)]
        self._words = np.searchsorted(starts, [(piece.start, piece.end) for piece in pieces]).reshape(-1, 2)
        """For each piece, the range of the goal's words in it."""

    def _traits(self, piece: _Piece) -> dict[str, float]:
        text = self.goal.text[piece.start : piece.end]
        opens = self.goal.text[: piece.start].rstrip()[-1:] in ("", ".", "!", "?")
        # A capital inside a sentence makes a name of any word.
        plain = "" if piece.quoted or (text[0].isupper() and text != "I" and not opens) else text.lower()
        stem = words.stem(plain)
        return {
            "exists": 1,
            "quoted": piece.quoted,
            "sentence": len(text.split()) > 2,
            "function": stem in words.FUNCTION,
            "instruction": stem in words.INSTRUCTION,
            "verb": any(stem in verbs for verbs in words.ASKS.values()),
            "search": stem in words.ASKS["search"] or stem in words.ASKS["find"],
            "comma": "," in piece.closer or ";" in piece.closer,
            "colon": ":" in piece.closer,
            "stop": bool(set(piece.closer) & set(".!?"))
            or piece.end + len(piece.closer) == len(self.goal.text),
            **{name: bool(shape.search(text)) for name, shape in _SHAPES.items()},
            **{link: plain in link.split() for link in _LINKS},
        }

    def table(self, field: Json, page_text: str, history: list[Json]) -> Table:
        """A row per span, and a last one for "the goal has nothing for this field"."""
        goal, label = self.goal, field.get("label") or ""
        if not self.texts:
            return Table.of([{"nothing": 1}], {})
        typed, clicked = goal.zeros(), goal.zeros()
        for action in history:
            if not action.get("text"):
                clicked = np.maximum(clicked, goal.match(action.get("action") or "").run)
            elif action.get("action") != label:
                typed = np.maximum(typed, goal.match(action["text"]).run)
        content = goal.weight > 0
        likeness, hit = goal.likeness(label) * content, goal.match(label).hit * content
        by_word = np.stack([hit, likeness, typed, clicked, goal.has(page_text) * content], axis=1)
        by_piece = np.hstack([self._traits_table.values, _means(by_word, self._words)])
        traits = (*self._traits_table.names, *_BY_FIELD)

        padded = np.pad(by_piece, ((3, 3), (0, 0)))
        blocks = {
            place: padded[self._bounds[:, end] + step + 3] for place, (end, step) in (_NEAR | _FAR).items()
        }
        ranges = self._bounds + np.array([0, 1])
        blocks["inside"] = _means(by_piece, ranges)
        own = {
            f"{place}_{trait}": block[:, column]
            for place, block in blocks.items()
            for column, trait in enumerate(traits)
            if place not in _FAR or trait in _BY_FIELD
        }
        vector = goal.encoder.embed(label)
        meaning = _means(_means(goal.vectors @ vector[:, None], self._words), ranges)[:, 0]
        length = np.diff(ranges)[:, 0]
        spaceless = np.array([" " not in text for text in self.texts], bool)
        own |= {"meaning": meaning * 2, "single": spaceless, "length": np.log(length) / 2}
        kinds = _kinds(goal, field)
        for kind, share in kinds.items():
            if share:
                own |= {f"{kind} field, {trait}": own[trait] * share for trait in _TELLING}
        spans = np.array(list(own.values()), np.float32).T

        shared = {
            **{f"{kind} field": share for kind, share in kinds.items()},
            "unlabelled": not label,
            "label_in_goal": goal.match(label).precision,
            "label_like_goal": float(likeness.max(initial=0)),
            "quotes": min(len(goal.quotes), 3) / 3,
            **goal.asks,
        }
        names = (*own, "nothing", *shared)
        values = np.zeros((len(spans) + 1, len(names)), np.float32)
        values[:-1, : spans.shape[1]] = spans
        values[-1, spans.shape[1]] = 1
        values[:, -len(shared) :] = list(shared.values())
        return Table(names, values)


def _kinds(goal: Goal, field: Json) -> dict[str, float]:
    """How far the field is of each kind, by its input type or else its label."""
    if (declared := field.get("input_type")) in _FIELD_KINDS:
        return {kind: float(kind == declared) for kind in _FIELD_KINDS}
    likeness = {
        kind: goal.encoder.nearest(field.get("label") or "", texts) for kind, texts in _FIELD_KINDS.items()
    }
    floor = max(0.35, max(likeness.values()) - 0.25)
    return {kind: min(1.0, max(0.0, (like - floor) * 4)) for kind, like in likeness.items()}


def _ends(traits: list[dict[str, float]], first: int) -> list[int]:
    """Where a span from the piece `first` may end. A quotation is a span by itself."""
    if traits[first]["quoted"]:
        return [first]
    ends = []
    for last, piece in enumerate(traits[first : first + LONGEST], first):
        if piece["quoted"]:
            break
        loose = any(edge["function"] and not edge["capital"] for edge in (traits[first], piece))
        if piece["stop"] or (last - first < SHORT and not loose):
            ends.append(last)
        if piece["stop"]:
            break
    return ends


def _means(rows: Floats, ranges: np.ndarray) -> Floats:
    """The mean of `rows[start:end]` for each range; 0 for an empty one."""
    sums = np.pad(rows.cumsum(axis=0, dtype=float), ((1, 0), (0, 0)))
    means: Floats = (sums[ranges[:, 1]] - sums[ranges[:, 0]]) / np.maximum(np.diff(ranges), 1)
    return means
