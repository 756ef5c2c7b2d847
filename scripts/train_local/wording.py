"""This module makes random draws from wording.toml and goals.toml."""

import re
import tomllib
from pathlib import Path
from random import Random

WORDING, GOALS = (
    tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    for name in ("wording.toml", "goals.toml")
)

_CHOICE = re.compile(r"\(([^()]*\|[^()]*)\)")


class Rng(Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def say(self, wording: str, **blanks: str) -> str:
        """One of the things that `wording` can mean."""
        while _CHOICE.search(wording):
            wording = _CHOICE.sub(lambda choice: self.choice(choice[1].split("|")), wording)
        chosen = self.choice(wording.split("|"))
        return re.sub(r"\{(\w+)\}", lambda blank: blanks.get(blank[1]) or self._filler(blank[1]), chosen)

    def some(self, wording: str, least: int, most: int) -> list[str]:
        choices = wording.split("|")
        return self.sample(choices, min(len(choices), self.randint(least, most)))

    def label(self, kind: str) -> str:
        return self.say(WORDING["labels"][kind])

    def goal(self, kind: str, **blanks: str) -> str:
        return self.say(GOALS[kind], **blanks)

    def padded(self, goal: str, name: str = "") -> str:
        """`goal` as sentences, perhaps with words around it that ask for nothing more."""
        closing = self.goal("arrival", x=name) if name and self.chance(0.1) else self.goal("closing")
        goal = self.goal("preamble") + self.goal("opening") + goal.replace("the the ", "the ") + closing
        return re.sub(r"(^|\. )[a-z]", lambda start: start[0].upper(), goal)

    def _filler(self, blank: str) -> str:
        if blank == "digit":
            return str(self.randint(1, 9))
        source = {"person": "people", "user": "people", "surname": "surnames", "adjective": "adjectives"}
        word = self.say(WORDING[source[blank]])
        return word.lower() if blank == "user" else word
