"""A goal as words, and how a text on the page matches them."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stepscope_adapters.local import words
from stepscope_adapters.local.encoder import Encoder, Floats

_CLAUSE_END = re.compile(r"[.,;!?](?:\s|$)|\b(?:and|then|but)\b")
_SENTENCE_END = re.compile(r"[.!?]['\"”]?\s")


@dataclass(frozen=True)
class Match:
    """A text against a goal. Arrays have one number per word of the goal."""

    hit: Floats
    """1 where the text has that word."""
    run: Floats
    """1 along the weightiest stretch that both have in the same order."""
    precision: float
    """The share of the text's own words that the goal has."""
    whole: bool
    """All of the text stands in the goal, in one piece."""
    leading: bool
    """The stretch opens the text."""


class Goal:
    def __init__(self, text: str, encoder: Encoder) -> None:
        self.text = text
        self.encoder = encoder
        quotes = list(words.QUOTED.finditer(text))
        self.quotes = [quote[0][1:-1] for quote in quotes]
        found = list(words.WORD.finditer(text))
        self.words = [word[0] for word in found]
        self.stems = [words.stem(word) for word in self.words]
        self.vector = encoder.embed(text)
        self.vectors = encoder.embed_all(self.words)

        self.quoted, self.named, self.weight, self.negated, self.clause = np.zeros(
            (5, len(found)), np.float32
        )
        clause, negated, closing, previous = 0, False, False, 0
        for i, (word, stem) in enumerate(zip(found, self.stems, strict=True)):
            gap, previous = text[previous : word.end()], word.end()
            quoted = any(quote.start() < word.start() < quote.end() for quote in quotes)
            opens = i == 0 or bool(_SENTENCE_END.search(gap))
            named = quoted or (not word[0].islower() and word[0] != "I" and not opens)
            if _CLAUSE_END.search(gap) and not (quoted and self.quoted[i - 1]):
                clause, negated = clause + 1, False
            # "Stop when the basket shows it" describes the end, and asks for nothing more.
            closing = (closing and not opens) or (i > 0 and not named and stem in words.CLOSING)
            weight = 1 if named else 0 if stem in words.FUNCTION else 0.2 if stem in words.INSTRUCTION else 1
            self.weight[i] = weight * (0.1 if closing or negated or stem in words.NEGATION else 1)
            self.quoted[i], self.named[i] = quoted, named and not closing
            self.clause[i], self.negated[i] = clause, negated
            negated = negated or (not named and stem in words.NEGATION)

        self.leads = (np.diff(self.clause, prepend=-1) > 0).astype(np.float32)
        """1 for the first word of a clause and the one after, where its verb is."""
        self.leads[1:] = np.maximum(self.leads[1:], self.leads[:-1])
        plain = {stem for stem, named in zip(self.stems, self.named, strict=True) if not named}
        self.asks = {f"asks_{name}": float(bool(verbs & plain)) for name, verbs in words.ASKS.items()}
        self._places: dict[str, list[int]] = {}
        for i, stem in enumerate(self.stems):
            self._places.setdefault(stem, []).append(i)
        self.match = lru_cache(512)(self._match)
        self.likeness = lru_cache(512)(self._likeness)

    def zeros(self) -> Floats:
        return np.zeros(len(self.stems), np.float32)

    def has(self, text: str) -> Floats:
        """`Match.hit` alone, for long texts."""
        present = set(words.stems(text))
        return np.array([stem in present for stem in self.stems], np.float32)

    def spells(self, text: str) -> bool:
        """Whether `text` stands in the goal letter for letter."""
        return (
            bool(text)
            and text in self.text
            and bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", self.text))
        )

    def _match(self, text: str) -> Match:
        stems = words.stems(text)
        hit, run = self.zeros(), self.zeros()
        best, span, leading = 0.0, (0, 0), False
        lengths: dict[int, int] = {}
        for position, stem in enumerate(stems):
            lengths = {i: lengths.get(i - 1, 0) + 1 for i in self._places.get(stem, ())}
            for i, length in lengths.items():
                hit[i] = 1
                start = i + 1 - length
                if (worth := float(self.weight[start : i + 1].sum()) + 0.01 * length) > best:
                    best, span, leading = worth, (start, i + 1), length == position + 1
        run[span[0] : span[1]] = 1
        content = [stem for stem in stems if stem not in words.FUNCTION] or stems
        precision = sum(stem in self._places for stem in content) / max(len(content), 1)
        return Match(hit, run, precision, bool(stems) and span[1] - span[0] == len(stems), leading)

    def _likeness(self, label: str) -> Floats:
        """For each word of the goal, how near in meaning the label's nearest word is, from 0 to 1."""
        content = [word for word in words.WORD.findall(label)[:8] if word.isalpha()]
        content = [word for word in content if words.stem(word) not in words.FUNCTION]
        nearest = (self.vectors @ self.encoder.embed_all(content).T).max(axis=1, initial=0)
        likeness: Floats = np.maximum(np.clip((nearest - 0.35) / 0.5, 0, 1), self.match(label).hit)
        return likeness
