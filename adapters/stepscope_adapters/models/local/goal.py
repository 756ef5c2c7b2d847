"""This module splits a goal into words, and matches a page's texts against them."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from stepscope_adapters.models.local import words
from stepscope_adapters.models.local.encoder import Encoder, Floats

_PAUSE = re.compile(r"[.,;!?]['\"”)]?(?:\s|$)|\b(?:then|but)\b")
_CLAUSE_END = re.compile(rf"{_PAUSE.pattern}|\band\b|[>›→]")
_SENTENCE_END = re.compile(r"[.!?]['\"”)]?\s")
# "Stop when the basket shows it" describes the end, and asks for nothing more.
_CLOSING = re.compile(
    r"(?i)\b(?:stop(?=\W*$| (?:when|once|as|at|on|there|after|with|before)\b)"
    r"|(?:done|finished|complete) (?:when|once)"
    r"|wait (?:until|for)|so that (?:i|we|it|they)\b|because|thanks|thank you)[^.!?]*"
)
_SUPERLATIVE = re.compile(
    r"(?i)\b(?:(?:low|high|cheap|prici|larg|small|long|short)est|best|(?:most|least)(?: \w+)?)\b"
)
_MAX_CLAUSES = 12


@dataclass(frozen=True)
class GoalMatch:
    """This says how well a text matches a goal. Its arrays have one number per word of the goal."""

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
    """This is a task's goal, split into words. Its arrays have one number per word."""

    def __init__(self, text: str, encoder: Encoder) -> None:
        self.text = text
        self.encoder = encoder
        self.quotes = [quote[0][1:-1] for quote in words.QUOTED.finditer(text)]
        self._found = list(words.WORD.finditer(text))
        self.words = [word[0] for word in self._found]
        self.stems = [words.stem(word) for word in self.words]
        self.vector = encoder.embed(text)
        self.vectors = encoder.embed_all(self.words)
        self._places: dict[str, list[int]] = {}
        for i, stem in enumerate(self.stems):
            self._places.setdefault(stem, []).append(i)
        self.match = lru_cache(512)(self._match)
        self.likeness = lru_cache(512)(self._likeness)

        self.quoted = self._inside(words.QUOTED)
        self.named, self.weight, self.forbidden, self.clause = (self.zeros() for _ in range(4))
        self._weigh()
        self.unset = self.zeros()
        """1 for what is to be switched off."""
        self.verbs = np.zeros((len(self.stems), len(words.ASKS)), np.float32)
        """1 for a verb, in the column of what it asks for. `under` has it for the words that it governs."""
        self.under = self.verbs.copy()
        self.tied = np.zeros((len(self.stems), len(words.TIES)), np.float32)
        self._govern()
        self.asks = {
            f"asks_{name}": float(verb)
            for name, verb in zip(words.ASKS, self.verbs.max(0, initial=0), strict=True)
        }

        plain = [word for word, free in zip(self.words, self.free, strict=True) if free]
        self.ordinals = self.free * np.array([*map(words.ordinal, self.words)], np.float32)
        self.direction = words.direction(" ".join(plain)) or words.direction(text)
        self.every = any(words.stem(word) in words.EVERY for word in plain)
        small = [stem in set("23456789") for stem in self.stems] * (self.ordinals == 0) * self.free
        self.count = int(self.stems[small.argmax()]) if small.any() else 0
        """A small number that may say how often to do something."""

    def _inside(self, pattern: re.Pattern[str], outside_quotes: bool = False) -> Floats:
        text = words.QUOTED.sub(lambda quote: "_" * len(quote[0]), self.text) if outside_quotes else self.text
        starts, inside = np.array([word.start() for word in self._found]), self.zeros()
        for found in pattern.finditer(text):
            inside[(found.start() <= starts) & (starts < found.end())] = 1
        return inside

    def _weigh(self) -> None:
        closing, ranking = self._inside(_CLOSING, True), self._inside(_SUPERLATIVE, True)
        clause, forbidden, previous = 0, False, 0
        for i, (word, stem) in enumerate(zip(self._found, self.stems, strict=True)):
            gap, previous = self.text[previous : word.end()], word.end()
            opens = i == 0 or bool(_SENTENCE_END.search(gap))
            named = self.quoted[i] or (not word[0].islower() and word[0] != "I" and not opens)
            if not (self.quoted[i] and self.quoted[i - 1]):
                clause += bool(_CLAUSE_END.search(gap))
                forbidden = forbidden and not _PAUSE.search(gap)
            forbidden = forbidden or (not named and stem in words.FORBIDDING)
            slight = stem in words.INSTRUCTION or ranking[i] or words.ordinal(word[0])
            weight = 1 if named else 0 if stem in words.FUNCTION else 0.2 if slight else 1
            self.weight[i] = weight * (0.1 if forbidden else (0.4 if named else 0.1) if closing[i] else 1)
            self.named[i], self.clause[i], self.forbidden[i] = named, clause, forbidden
        self.free = (1 - self.named) * (1 - self.forbidden) * (1 - closing)
        """1 for a word that instructs: no name, and in no prohibition or account of the end."""
        self.named *= (1 - closing) * (1 - self.forbidden)
        self.clauses = (self.clause == np.unique(self.clause)[:, None]).astype(np.float32)
        """A row per clause, with 1 for its words."""

    def _govern(self) -> None:
        verb, tie, unset = np.zeros(len(words.ASKS)), np.zeros(len(words.TIES)), False
        for i, stem in enumerate(self.stems):
            begins = i == 0 or self.clause[i] != self.clause[i - 1]
            tie *= not begins
            if self.free[i]:
                # After an article or a name it is a noun, as in "the book".
                noun = not begins and (self.stems[i - 1] in ("the", "a", "my", "this") or self.named[i - 1])
                self.verbs[i] = [stem in verbs and not noun for verbs in words.ASKS.values()]
                if self.verbs[i].any():
                    verb, tie, unset = self.verbs[i], tie * 0, False
                elif any(ties := [stem in prepositions for prepositions in words.TIES.values()]):
                    tie = np.array(ties, float)
                if stem in words.UNSETTING and self.stems[i - 1] not in ("tick", "check", "cross"):
                    unset = True
                    if stem == "off":  # "switch the alerts off"
                        self.unset[self.clause == self.clause[i]] = 1
            self.under[i], self.tied[i] = verb, tie
            self.unset[i] = max(self.unset[i], unset, self.forbidden[i])

    @cached_property
    def clause_vectors(self) -> Floats:
        """Embed the first few clauses and leave the rest zero, since each costs a pass of the encoder."""
        texts = [" ".join(self.words[i] for i in np.flatnonzero(clause)) for clause in self.clauses]
        return self.encoder.embed_all([text * (at < _MAX_CLAUSES) for at, text in enumerate(texts)])

    def zeros(self) -> Floats:
        return np.zeros(len(self.words), np.float32)

    def among(self, stems: frozenset[str] | set[str]) -> Floats:
        return np.array([stem in stems for stem in self.stems], np.float32)

    def has(self, text: str) -> Floats:
        """Return only `GoalMatch.hit`, which is quick enough for long texts."""
        return self.among({stem for line in text.split("\n") for stem in words.stems(line)})

    def spells(self, text: str) -> bool:
        """Whether `text` stands in the goal letter for letter."""
        return (
            bool(text)
            and text in self.text
            and bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", self.text))
        )

    def _match(self, text: str) -> GoalMatch:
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
        content = [stem for stem in stems if stem not in words.FUNCTION] or list(stems)
        precision = sum(stem in self._places for stem in content) / max(len(content), 1)
        return GoalMatch(hit, run, precision, bool(stems) and span[1] - span[0] == len(stems), leading)

    def _likeness(self, label: str) -> Floats:
        """For each word of the goal, how near in meaning the label's nearest word is, from 0 to 1."""
        content = [word for word in words.WORD.findall(label)[:8] if word[0].isalpha()]
        content = [word for word in content if words.stem(word) not in words.FUNCTION]
        nearest = (self.vectors @ self.encoder.embed_all(content).T).max(axis=1, initial=0)
        likeness: Floats = np.maximum(np.clip((nearest - 0.35) / 0.5, 0, 1), self.match(label).hit)
        return likeness
