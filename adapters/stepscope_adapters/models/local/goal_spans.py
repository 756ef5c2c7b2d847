"""This module finds the stretches of a goal that could be typed into a field, and their features."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stepscope.data import Json
from stepscope_adapters.models.local import page_texts, words
from stepscope_adapters.models.local.encoder import Encoder, Floats
from stepscope_adapters.models.local.goal import Goal
from stepscope_adapters.models.local.head import FeatureTable

SHORT = 5
"""A span of more pieces than this must run to the end of its sentence."""
MAX_LENGTH = 30

_PIECE = re.compile(rf"\(?(?:{words.QUOTED.pattern})[.,;:!?)]*|\S+")
_SHAPES = {
    "capital": re.compile(r"^[A-Z]"),
    "digits": re.compile(r"\d"),
    "number": re.compile(r"^\d{1,3}$"),
    "year": re.compile(r"^(19|20)\d\d$"),
    "email": re.compile(r"\w@\w"),
    "date": re.compile(r"^\d+[/.-]\d+[/.-]\d+$|^(Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)[a-z]*$"),
    "time": re.compile(r"(?i)^\d\d?:\d\d|^\d*[ap]m$"),
}
_LINKS = (
    *(
        "for",
        "as",
        "is be",
        "to",
        "with using",
        "by",
        "from",
        "in into on at",
        "and then",
        "the a an my",
        "of",
    ),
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
    "time": ("time",),
    "again": ("confirm password", "repeat password", "confirm email"),
    "start": ("from", "check-in", "start date", "departure", "current password"),
    "end": ("to", "check-out", "end date", "destination", "new password"),
}
_BY_FIELD = ("label_word", "label_like", "typed_elsewhere", "clicked", "on_page")
# Of these, only the mean inside a span counts.
_WITHIN = ("typed_here", "quote_waits_before", "clause_like", "meaning")
# These name the pieces near a span, by one of its ends and a step from it. Of the far ones, only `_BY_FIELD`
# counts.
Places = dict[str, tuple[int, int]]
_NEAR = {"first": (0, 0), "last": (1, 0), "before": (0, -1), "before2": (0, -2), "after": (1, 1)}
_FAR = {"before3": (0, -3), "after2": (1, 2), "after3": (1, 3)}
# Each of these features is paired with each kind of field, to learn what text that kind expects.
_TELLING = (
    *(f"inside_{trait}" for trait in (*_SHAPES, "sentence")),
    *("single", "before_for", "before_as", "before_about regarding", "before_saying asking that"),
    *("before_from", "before_to", "before_capital", "after_capital", "inside_typed_elsewhere"),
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
            start = found.end() - len(found[0].lstrip("([$£€#"))
            end = found.start() + len(found[0].rstrip(".,;:!?)]"))
        if start < end:
            pieces.append(_Piece(start, end, bool(group), text[end : found.end()]))
    return pieces


class Spans:
    """These are the stretches of a goal that could be typed into a field, with their features."""

    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        pieces = _pieces(goal.text)
        traits = [self._traits(piece) for piece in pieces]
        bounds = [(first, last) for first in range(len(pieces)) for last in _ends(traits, first)]
        self.texts = [goal.text[pieces[first].start : pieces[last].end] for first, last in bounds]
        self.texts = [
            words.stem(text) if text.isalpha() and words.stem(text).isdigit() else text for text in self.texts
        ]
        self._ranges = np.array(bounds, int).reshape(-1, 2) + np.array([0, 1])
        """For each span, the range of its pieces."""
        starts = [word.start() for word in words.WORD.finditer(goal.text)]
        self._words = np.searchsorted(starts, [(piece.start, piece.end) for piece in pieces]).reshape(-1, 2)
        """For each piece, the range of the goal's words in it."""
        self._fixed = self._fixed_features(FeatureTable.of(traits, {}))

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
            **{name: bool(shape.search(stem if stem.isdigit() else text)) for name, shape in _SHAPES.items()},
            **{link: plain in link.split() for link in _LINKS},
        }

    def table(self, field: Json, page_text: str, history: list[Json]) -> tuple[list[str], FeatureTable]:
        """Return the texts that could be typed. The table has one more row, which means none of them."""
        goal, label = self.goal, field.get("label") or ""
        if not self.texts:
            return [], FeatureTable.of([{"nothing": 1}], {})
        typed, typed_here, clicked = goal.zeros(), goal.zeros(), goal.zeros()
        for action in history:
            if not action.get("text"):
                clicked = np.maximum(clicked, goal.match(action.get("action") or "").run)
            elif action.get("action") != label:
                typed = np.maximum(typed, goal.match(action["text"]).run)
            elif not field.get("value"):
                typed_here = np.maximum(typed_here, goal.match(action["text"]).run)
        content = (goal.weight > 0) | (" " not in label)  # a field may be called "To"
        likeness, hit = goal.likeness(label) * content, goal.match(label).hit * content
        clause_like = np.zeros(int(goal.clause.max(initial=0)) + 1, np.float32)
        np.maximum.at(clause_like, clauses := goal.clause.astype(int), likeness)
        around = [hit, likeness, typed, clicked, goal.has(page_text) * content]
        waiting = goal.quoted * (1 - np.maximum(typed, typed_here))
        waits_before = np.cumsum(np.diff((goal.clause + 1) * waiting, prepend=0) > 0) > waiting
        within = [
            typed_here,
            waits_before,
            clause_like[clauses],
            goal.vectors @ goal.encoder.embed(label) * 2,
        ]
        by_piece = _means(np.array(around + within).T, self._words)
        names = [*self._fixed.names, *_placed(_BY_FIELD, _NEAR | _FAR), *_WITHIN]
        parts = [self._fixed.values, self._around(by_piece[:, : len(around)], _NEAR | _FAR)]
        spans = np.hstack([*parts, _means(by_piece[:, len(around) :], self._ranges)])

        kinds = _kinds(goal.encoder, label, field.get("input_type") or "")
        telling = spans[:, [names.index(trait) for trait in _TELLING]]
        spans = np.hstack([spans, *(telling * share for share in kinds.values())])
        names += [f"{kind} field, {trait}" for kind in kinds for trait in _TELLING]
        shared = {
            **{f"{kind} field": share for kind, share in kinds.items()},
            "unlabelled": not label,
            "typed_before": bool(typed_here.any()),
            "label_in_goal": goal.match(label).precision,
            "label_like_goal": float(likeness.max(initial=0)),
            "quotes": min(len(goal.quotes), 3) / 3,
            **goal.asks,
        }
        offered, rows = page_texts.offers(goal, label, page_text)
        others = FeatureTable.of([*rows, {"nothing": 1}], {})
        values = np.zeros(
            (len(spans) + len(others.values), len(names) + len(others.names) + len(shared)), np.float32
        )
        values[: len(spans), : len(names)] = spans
        values[len(spans) :, len(names) : -len(shared)] = others.values
        values[:, -len(shared) :] = list(shared.values())
        return [*self.texts, *offered], FeatureTable((*names, *others.names, *shared), values)

    def _around(self, by_piece: Floats, places: Places) -> Floats:
        """For each span, the traits of the piece at each of `places`, and then their mean inside it."""
        margin = np.zeros((3, by_piece.shape[1]), np.float32)
        padded = np.concatenate([margin, by_piece, margin])
        blocks = [padded[self._ranges[:, end] - end + step + 3] for end, step in places.values()]
        return np.hstack([*blocks, _means(by_piece, self._ranges)])

    def _fixed_features(self, traits: FeatureTable) -> FeatureTable:
        """Return the features that are the same for every field."""
        goal = self.goal
        roles = _means(
            _means(np.column_stack([goal.forbidden, goal.named, goal.under]), self._words), self._ranges
        )
        single, length = [" " not in text for text in self.texts], np.log(np.diff(self._ranges)) / 2
        names = ("forbidden", "named", *(f"under_{verb}" for verb in words.ASKS), "single", "length")
        values = np.column_stack([self._around(traits.values, _NEAR), roles, single, length])
        return FeatureTable((*_placed(traits.names, _NEAR), *names), values.astype(np.float32))


def _placed(traits: tuple[str, ...], places: Places) -> list[str]:
    return [f"{place}_{trait}" for place in (*places, "inside") for trait in traits]


@lru_cache(10_000)
def _kinds(encoder: Encoder, label: str, input_type: str) -> dict[str, float]:
    """The kinds that a field is of, and how far, by its input type or else its label."""
    likeness = {kind: encoder.nearest(label, texts) for kind, texts in _FIELD_KINDS.items()}
    floor = max(0.35, max(likeness.values()) - 0.25)
    kinds = {kind: min(1.0, (like - floor) * 4) for kind, like in likeness.items() if like > floor}
    if (declared := {"range": "number", "tel": "code"}.get(input_type, input_type)) in _FIELD_KINDS:
        return {kind: kinds[kind] for kind in ("again", "start", "end") if kind in kinds} | {declared: 1}
    return kinds


def _ends(traits: list[dict[str, float]], first: int) -> list[int]:
    """Return where a span from the piece `first` may end. A quotation is a span by itself."""
    if traits[first]["quoted"]:
        return [first]
    ends = []
    for last, piece in enumerate(traits[first : first + MAX_LENGTH], first):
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
    sums, (starts, ends) = np.zeros((len(rows) + 1, rows.shape[1])), ranges.T
    np.cumsum(rows, axis=0, out=sums[1:])
    means: Floats = ((sums[ends] - sums[starts]) / np.maximum(ends - starts, 1)[:, None]).astype(np.float32)
    return means
