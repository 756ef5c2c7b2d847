"""This module measures how much of a goal the recent actions and the page account for."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar
from urllib.parse import unquote

import numpy as np

from stepscope.data import Json
from stepscope_adapters.models.local import words
from stepscope_adapters.models.local.encoder import Encoder, Floats
from stepscope_adapters.models.local.goal import Goal
from stepscope_adapters.models.local.layout import Layout

_EDITS = ("type_text", "select")
# A label's purpose is judged by its likeness to these.
PURPOSES = {
    "submit": (
        "submit",
        "send",
        "save",
        "apply",
        "update",
        "create",
        "post",
        "publish",
        "log in",
        "sign up",
        "place order",
    ),
    "onward": ("continue", "next", "checkout", "proceed", "review", "finish"),
    "yes": ("ok", "yes", "confirm", "accept"),
    "cancel": ("cancel", "close", "no", "no thanks", "not now", "dismiss", "reject"),
    "undo": ("reset", "clear", "back", "previous", "discard", "home"),
    "search": ("search", "go", "find", "filter"),
    "add": ("add to cart", "buy", "add", "new"),
    "choose": ("select", "choose", "book", "reserve"),
    "edit": ("edit", "change", "rename"),
    "remove": ("remove", "delete"),
    "more": ("next page", "next", "load more", "show more", "more results", "older", "»", "›", ">", "→"),
    "view": ("view details", "read more", "open", "view"),
    "menu": ("menu", "more", "more actions", "account", "settings", "options"),
    "cart": ("cart", "basket", "your order"),
    "agree": ("i agree to the terms", "i confirm", "i have read and accept the conditions"),
}

N = TypeVar("N", float, Floats)


@lru_cache(20_000)
def purposes(encoder: Encoder, label: str) -> Floats:
    nearest = np.array([encoder.nearest(label, texts) for texts in PURPOSES.values()], np.float32)
    # "Update results" updates, though its embedding is nearer to "results".
    opens = [any(f"{label.lower()} ".startswith(f"{text} ") for text in texts) for texts in PURPOSES.values()]
    alike: Floats = np.maximum((nearest - 0.3) / 0.7, np.array(opens, np.float32) * 0.85)
    return alike


def squash(amount: N) -> N:
    """0 stays 0, 2 becomes a half, and nothing reaches 1."""
    return amount / (amount + 2)


def columns(prefix: str, names: Iterable[str], values: np.ndarray) -> dict[str, np.ndarray]:
    """A feature for each of `names`, from the last axis of `values`."""
    return {f"{prefix}_{name}": value for name, value in zip(names, values.T, strict=True)}


class GoalProgress:
    """This says how far the page and the actions have come with each word of the goal, as arrays by word."""

    def __init__(self, goal: Goal, state: Json) -> None:
        self.goal = goal
        self.page: Json = state.get("page", {})
        self.elements: list[Json] = state.get("elements", [])
        self.layout = Layout(self.elements, self.page.get("text", ""))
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

        acted, once, self.typed, held, self.offered = (goal.zeros() for _ in range(5))
        for action in self.kept:
            covered = self._covered(action)
            acted, once = np.maximum(acted, covered), np.maximum(once, self._once(covered, once))
            self.typed = np.maximum(self.typed, goal.match(action.get("text") or "").run)
        for element in self.elements:
            label, value = goal.match(element["label"]), goal.match(element.get("value") or "")
            self.offered = np.maximum(self.offered, label.hit)
            if "checked" in element:
                held = np.maximum(
                    held, label.run * (goal.unset != element["checked"]) * (label.precision > 0.5)
                )
            elif element.get("selected") or element.get("expanded") or value.whole:
                held = np.maximum.reduce([held, label.hit, value.run])
        address = unquote(re.sub(r"^\w+://[^/]*", "", self.page.get("url", "")))
        self.title = goal.has(f"{self.page.get('title', '')}\n{address}")
        self.heading = goal.match(self.layout.heading).hit
        self.shown = goal.has(self.page.get("text", ""))
        self.left: Floats = goal.weight * (1 - np.maximum(acted, held))
        """The weight of the words that nothing accounts for yet."""
        self.owed: Floats = goal.weight * (1 - np.maximum(once, held))
        """The same, where an action accounts for a repeated word only once."""
        self.lost: Floats = self.left * (1 - np.maximum(self.title, self.heading))
        """What is left, and is not where the visitor stands either."""
        self.undone: Floats = (
            goal.clauses @ (self.owed * (1 - self.title)) / np.maximum(goal.clauses @ goal.weight, 0.5)
        )
        """By clause: the share of it that is still owed."""

        self.edited: Json | None = self._edited(self.kept[-1]) if self.kept else None
        """The element that the last action filled in, chose from or ticked."""
        self.filled: Json | None = next(filter(None, map(self._edited, reversed(self.kept))), None)
        """The same for the latest such action whose element is still here."""

    def _covered(self, action: Json) -> Floats:
        goal, label = self.goal, action.get("action") or ""
        match = goal.match(label)
        # A name is covered only by itself; an ordinary word also by its like.
        by_label = np.maximum(match.hit, goal.likeness(label) * (1 - goal.named))
        by_row = goal.match(action.get("context") or "").hit * (1 - goal.verbs.max(axis=1))
        covered: Floats = np.maximum.reduce([by_label, by_row, goal.match(action.get("text") or "").run])
        return covered

    def _once(self, covered: Floats, before: Floats) -> Floats:
        """`covered`, less the words of other clauses that repeat those of the clause it fits best."""
        goal = self.goal
        if not covered.any():
            return covered
        best = goal.clauses[(goal.clauses @ (covered * goal.weight * (1 - before))).argmax()]
        repeats = goal.among(
            {stem for stem, inside in zip(goal.stems, best * covered, strict=True) if inside}
        )
        once: Floats = covered * np.maximum(best, 1 - repeats)
        return once

    def _edited(self, action: Json) -> Json | None:
        label = action.get("action") or ""
        for element in self.elements:
            if element.get("value") == label and action["kind"] != "type_text":
                return element
            if element["label"] != label or element.get("context") != action.get("context"):
                continue
            if "checked" in element or (action["kind"] == "type_text" and element.get("value")):
                return element
        return None

    def features(self) -> Json:
        goal, left, lost = self.goal, self.left, self.lost
        total = max(float(goal.weight.sum()), 0.1)
        off_screen, text = self.page.get("off_screen", {}), self.layout.plain_text
        page_words = {stem for line in text.split("\n") for stem in words.stems(line)}
        title, heading = goal.match(self.page.get("title", "")), goal.match(self.layout.heading)
        fields = [element for element in self.elements if "TYPE_TEXT" in element["operations"]]
        amounts = {
            "left": left.sum(),
            "left_named": left @ goal.named,
            "left_quoted": left @ goal.quoted,
            "left_untitled": lost.sum(),
            "left_named_untitled": lost @ goal.named,
            "left_unseen": lost @ (1 - self.shown),
            "left_named_unseen": lost @ (goal.named * (1 - self.shown)),
            "left_offered": lost @ self.offered,
            "left_last_clause": lost @ self._last_clause(),
            "owed_last_clause": self.owed @ self._last_clause(),
            "owed_more": (self.owed - left).sum(),
            "clauses_undone": 2 * (self.undone > 0.7).sum(),
            "title_run": goal.weight @ title.run,
            "heading_run": goal.weight @ heading.run,
            "actions": len(self.kept),
            "empty_fields": sum(not field.get("value") for field in fields),
            "elements_below": off_screen.get("below", {}).get("elements", 0) / 2,
        }
        return {
            **goal.asks,
            **{name: squash(float(amount)) for name, amount in amounts.items()},
            **columns(
                "verb_left",
                words.ASKS,
                (goal.verbs * (self.owed / np.maximum(goal.weight, 0.1))[:, None]).max(0, initial=0),
            ),
            **columns("left_under", words.ASKS, squash(lost @ goal.under)),
            **{f"says_{name}": bool(said & page_words) for name, said in words.SAYS.items()},
            "asks_place": goal.ordinals.any(),
            "asks_direction": goal.direction != 0,
            "asks_every": goal.every,
            "asks_times": bool({"twice", "times"} & set(goal.words)),
            "left_share": left.sum() / total,
            "searched": any(
                action.get("text") and self._purposes(action)["search"] > 0.4 for action in self.kept[-2:]
            ),
            "typed_share": float(goal.weight @ self.typed) / total,
            "title_share": float(goal.weight @ self.title) / total,
            "title_leading": title.leading,
            "title_last_clause": _mean(
                np.maximum(self.title, self.heading), goal.weight * self._last_clause()
            ),
            "heading_precision": heading.precision,
            "more_above": off_screen.get("above", {}).get("pixels", 0) > 0,
            "more_below": off_screen.get("below", {}).get("pixels", 0) > 0,
            "focused": "focused" in self.page,
            "no_history": not self.history,
            "nothing_done": not self.kept,
            "few_elements": len(self.elements) <= 3,
            "no_links": all(element["role"] != "link" for element in self.elements),
            "short_question": "?" in text and len(text) < 150,
            "wants_password": any(
                field.get("input_type") == "password" and not field.get("value") for field in fields
            ),
            "unsent": self.edited is not None,
            "unsent_tick": self.edited is not None and "checked" in self.edited,
            "unsent_search": self.edited is not None and self.edited["role"] == "searchbox",
            "still_filled": self.filled is not None,
            **self._latest_action(),
            **self._last_action(),
        }

    def _purposes(self, action: Json) -> dict[str, float]:
        return dict(zip(PURPOSES, purposes(self.goal.encoder, action.get("action") or ""), strict=True))

    def _last_clause(self) -> Floats:
        goal = self.goal
        weighty = goal.clause[goal.weight > 0.5]
        last: Floats = (goal.clause >= weighty.max(initial=0)).astype(np.float32)
        return last

    def _latest_action(self) -> Json:
        if not self.history:
            return {}
        latest, kinds = self.history[-1], [action["kind"] for action in self.history]
        return {
            f"latest_{latest['kind']}": 1,
            "latest_idle": not latest.get("page_changed") or bool(latest.get("refused")),
            "scrolled_up": "scroll_up" in kinds[-4:],
            "went_back": "back" in kinds,
        }

    def _last_action(self) -> Json:
        if not self.kept:
            return {}
        goal, last = self.goal, self.kept[-1]
        label = last.get("action") or ""
        match, covered = goal.match(label), self._covered(last) * (goal.weight > 0.5)
        reached = int(np.flatnonzero(covered > 0.5).max(initial=-1))
        times = sum(action.get("action") == last.get("action") for action in self.kept)
        share = covered / max(float(covered.sum()), 1)
        return {
            f"last_{last['kind']}": 1,
            **{f"last_for_{name}": like for name, like in self._purposes(last).items()},
            **columns("last_under", words.ASKS, share @ goal.under),
            **columns("last_tied", words.TIES, share @ goal.tied),
            "last_was_verb": float((covered * goal.verbs.max(axis=1)).max(initial=0)),
            "last_precision": match.precision,
            "last_whole": match.whole,
            "last_covered": squash(float(covered.sum())),
            "last_row": squash(float(goal.match(last.get("context") or "").hit @ goal.weight)),
            "last_in_row": "context" in last,
            "last_in_last_clause": float((covered * self._last_clause()).max(initial=0)),
            "last_is_title": bool(label)
            and label.lower() in f"{self.page.get('title')} {self.layout.heading}".lower(),
            "last_still_here": any(element["label"] == label for element in self.elements),
            "last_after_edit": any(action["kind"] in _EDITS for action in self.kept[-2:-1]),
            "last_too_seldom": times < goal.count,
            "last_repeated": times > 1,
            "last_direction": goal.direction * words.direction(label),
            "left_after_last": squash(float(self.left[reached + 1 :].sum())),
            "verbs_after_last": float(goal.verbs[reached + 1 :].max(initial=0)),
        }


def _mean(values: Floats, over: Floats) -> float:
    return float(values @ over) / max(float(over.sum()), 1)
