"""How much of a goal the recent actions and the page account for. These features hold for every option."""

from typing import SupportsFloat
from urllib.parse import unquote, urlsplit

import numpy as np

from stepscope.data import Json
from stepscope_adapters.local import words
from stepscope_adapters.local.encoder import Floats
from stepscope_adapters.local.goal import Goal

_EDITS = ("type_text", "select")
# What a label is for, by its likeness to these.
_PURPOSES = {
    "submit": ("submit", "send", "save", "apply", "continue", "ok", "go", "confirm", "log in", "sign up"),
    "cancel": ("cancel", "reset", "clear", "close", "back"),
    "search": ("search",),
    "add": ("add to cart", "buy"),
    "remove": ("remove", "delete"),
    "more": ("next page", "next", "load more"),
    "view": ("view details", "read more", "open"),
}


def purposes(goal: Goal, label: str) -> dict[str, float]:
    return {
        name: max(0.0, goal.encoder.nearest(label, texts) - 0.3) / 0.7 for name, texts in _PURPOSES.items()
    }


def squash(amount: SupportsFloat) -> float:
    """0 stays 0, 2 becomes a half, and nothing reaches 1."""
    return float(amount) / (float(amount) + 2)


class Progress:
    """Arrays have one number per word of the goal."""

    def __init__(self, goal: Goal, state: Json) -> None:
        self.goal = goal
        self.page: Json = state.get("page", {})
        self.elements: list[Json] = state.get("elements", [])
        self.history: list[Json] = state.get("recent_actions", [])
        self.kept: list[Json] = []
        """The actions that were neither refused, taken back, nor mere scrolling or waiting."""
        for action in self.history:
            if action.get("refused"):
                continue
            if action["kind"] == "back":
                del self.kept[-1:]
            elif action["kind"] in ("click", "press_enter", *_EDITS):
                self.kept.append(action)

        self.acted, self.typed, self.held, self.offered = (goal.zeros() for _ in range(4))
        for action in self.kept:
            self.acted = np.maximum(self.acted, self._covered(action))
            self.typed = np.maximum(self.typed, goal.match(action.get("text") or "").run)
        for element in self.elements:
            label, value = goal.match(element["label"]), goal.match(element.get("value") or "")
            self.offered = np.maximum(self.offered, label.hit)
            if element.get("checked") or element.get("selected") or element.get("expanded") or value.whole:
                self.held = np.maximum.reduce([self.held, label.hit, value.run])
        address = urlsplit(self.page.get("url", ""))
        self.title = goal.has(
            f"{self.page.get('title', '')} {unquote(address.path)} {unquote(address.query)}"
        )
        self.shown = goal.has(self.page.get("text", ""))
        self.left: Floats = goal.weight * (1 - np.maximum(self.acted, self.held))
        """The weight of the words that nothing accounts for yet."""

        edited = [self._edited(action) for action in self.kept[-1:]]
        self.edited: Json | None = edited[0] if edited else None
        """The element that the last action filled in, chose from or ticked."""

    def _covered(self, action: Json) -> Floats:
        goal, label = self.goal, action.get("action") or ""
        match = goal.match(label)
        # A name is covered only by itself; an ordinary word also by its like.
        by_label = np.maximum(
            match.run if match.whole else match.hit, goal.likeness(label) * (1 - goal.named)
        )
        by_row = goal.match(action.get("context") or "").hit
        covered: Floats = np.maximum.reduce([by_label, by_row, goal.match(action.get("text") or "").run])
        return covered

    def _edited(self, action: Json) -> Json | None:
        label = action.get("action") or ""
        for element in self.elements:
            if action["kind"] == "select" and element.get("value") == label:
                return element
            if element["label"] != label or element.get("context") != action.get("context"):
                continue
            if "checked" in element or (action["kind"] == "type_text" and element.get("value")):
                return element
        return None

    def features(self) -> dict[str, float]:
        goal, left = self.goal, self.left
        total = max(float(goal.weight.sum()), 0.1)
        lost = left * (1 - self.title)
        off_screen = self.page.get("off_screen", {})
        page_words = set(words.stems(self.page.get("text", "")))
        title = goal.match(self.page.get("title", ""))
        return {
            **goal.asks,
            **{f"says_{name}": bool(said & page_words) for name, said in words.SAYS.items()},
            "left": squash(left.sum()),
            "left_share": left.sum() / total,
            "left_named": squash(left @ goal.named),
            "left_untitled": squash(lost.sum()),
            "left_named_untitled": squash(lost @ goal.named),
            "left_unseen": squash(lost @ (1 - self.shown)),
            "left_named_unseen": squash(lost @ (goal.named * (1 - self.shown))),
            "left_offered": squash(lost @ self.offered),
            "left_last_clause": squash(lost @ self._last_clause()),
            "left_verbs": squash(sum(lost[i] for i, stem in enumerate(goal.stems) if stem in _FINISHING)),
            "searched": any(
                action.get("text") and purposes(goal, action.get("action") or "")["search"] > 0.4
                for action in self.kept[-2:]
            ),
            "typed_share": float(goal.weight @ self.typed) / total,
            "title_share": float(goal.weight @ self.title) / total,
            "title_run": squash(goal.weight @ title.run),
            "title_leading": title.leading,
            "more_above": off_screen.get("above", {}).get("pixels", 0) > 0,
            "more_below": off_screen.get("below", {}).get("pixels", 0) > 0,
            "focused": "focused" in self.page,
            "no_history": not self.history,
            "nothing_done": not self.kept,
            "few_elements": len(self.elements) <= 3,
            "unsent": self.edited is not None,
            "unsent_tick": self.edited is not None and "checked" in self.edited,
            **self._last_action(),
        }

    def _last_clause(self) -> Floats:
        goal = self.goal
        weighty = goal.clause[goal.weight > 0.5]
        last: Floats = (goal.clause >= weighty.max(initial=0)).astype(np.float32)
        return last

    def _last_action(self) -> dict[str, float]:
        if not self.history:
            return {}
        goal, latest = self.goal, self.history[-1]
        features: dict[str, float] = {
            f"latest_{latest['kind']}": 1,
            "latest_idle": not latest.get("page_changed") or bool(latest.get("refused")),
            "scrolled_up": any(action["kind"] == "scroll_up" for action in self.history[-4:]),
        }
        if not self.kept:
            return features
        last = self.kept[-1]
        label = last.get("action") or ""
        match, covered = goal.match(label), self._covered(last) * (goal.weight > 0.5)
        reached = int(np.flatnonzero(covered > 0.5).max(initial=-1))
        return features | {
            f"last_{last['kind']}": 1,
            **{f"last_for_{name}": like for name, like in purposes(goal, label).items()},
            "last_precision": match.precision,
            "last_whole": match.whole,
            "last_covered": squash(covered.sum()),
            "last_row": squash(goal.match(last.get("context") or "").hit @ goal.weight),
            "last_in_last_clause": float((covered * self._last_clause()).max(initial=0)),
            "last_is_title": bool(label) and label.lower() in self.page.get("title", "").lower(),
            "last_still_here": any(element["label"] == label for element in self.elements),
            "last_after_edit": any(action["kind"] in _EDITS for action in self.kept[-2:-1]),
            "left_after_last": squash(self.left[reached + 1 :].sum()),
        }


_FINISHING = words.ASKS["send"] | words.ASKS["add"] | words.ASKS["remove"]
