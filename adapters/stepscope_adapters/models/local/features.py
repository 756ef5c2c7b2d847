"""This module lists every action that a page allows, and the features by which the head scores it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stepscope.data import Json
from stepscope.kinds.browser.page import BASIC_OPERATIONS, Operation
from stepscope_adapters.models.local import words
from stepscope_adapters.models.local.head import FeatureTable
from stepscope_adapters.models.local.layout import TextPosition
from stepscope_adapters.models.local.name_features import Columns, matrix, naming
from stepscope_adapters.models.local.progress_features import PURPOSES, GoalProgress, columns, purposes

_TARGETED = (Operation.TYPE_TEXT, Operation.CLICK, Operation.SELECT)
_KINDS = {
    **{role: role for role in ("link", "button", "tab", "radio", "option", "combobox", "checkbox")},
    "searchbox": "search",
    "switch": "checkbox",
    "menuitem": "option",
    "treeitem": "option",
}
# For these, an option's distance from the page's best is a feature too.
_COMPARED = ("label_left", "both_left", "both_rare", "both_all", "meaning", "like_sum", "in_next_clause")
# For these, the page's best is a feature of every option.
_BEST = (
    *_COMPARED,
    *("to_set", "to_fill", "to_reveal", "to_pick", "to_agree", "for_more", "for_search", "in_line"),
    *("sender", "sender_submits", "sender_in_block", "extreme", "at_place"),
    *("like_verb_owed", "label_owed", "label_lost", "fresh_match"),
)

Row = dict[str, float]
Suggest = Callable[[Json], tuple[str, float]]
"""For a field: the likeliest text, and the probability that the goal has any for it."""


class ActionOption(NamedTuple):
    """This is one action that a page allows: an operation, and its target if it has one."""

    operation: str
    target: str | None = None
    """Its name in the operation's target question."""


@dataclass(frozen=True)
class _Target:
    option: ActionOption
    element: Json
    place: TextPosition
    label: str
    """The element's, or a dropdown entry."""
    row: str


def options(progress: GoalProgress, suggest: Suggest) -> tuple[list[ActionOption], FeatureTable]:
    """All basic operations are listed, offered or not, so that scores never depend on what was asked."""
    targets = _targets(progress)
    labels = [target.label for target in targets]
    own = naming(
        progress, labels, [target.row for target in targets], [target.place.above for target in targets]
    )
    own |= columns(
        "for", PURPOSES, matrix([purposes(progress.goal.encoder, label) for label in labels], len(PURPOSES))
    )
    own |= _ranking(progress, targets)
    states = _States(progress, own, targets, suggest)
    table = FeatureTable.of([states.row(at, target) for at, target in enumerate(targets)], {})
    own |= dict(zip(table.names, table.values.T, strict=True))

    nothing = np.zeros(len(targets), np.float32)
    own["fresh_match"] = (
        own["label_owed"] * own["precision"] * (1 - own["in_title"]) * (1 - own.get("taken", nothing))
    )
    best = {name: float(own.get(name, nothing).max(initial=0)) for name in _BEST}
    own |= {f"{name}_behind": best[name] - own[name] for name in _COMPARED}
    pending = np.maximum.reduce([own.get(name, nothing) for name in ("to_set", "to_fill", "to_agree")]) > 0.6
    own["pending_above"] = np.cumsum(pending) - pending > 0
    shared = progress.features() | {f"best_{name}": value for name, value in best.items()}

    listed = [target.option for target in targets]
    listed += [ActionOption(operation) for operation in BASIC_OPERATIONS if operation not in _TARGETED]
    kinds = [f"is_{operation}" for operation in BASIC_OPERATIONS]
    values = np.zeros((len(listed), len(own) + len(kinds) + len(shared)), np.float32)
    values[: len(targets), : len(own)] = np.array(list(own.values()), np.float32).T
    values[range(len(listed)), [len(own) + kinds.index(f"is_{option.operation}") for option in listed]] = 1
    values[:, -len(shared) :] = list(shared.values())
    return listed, FeatureTable((*own, *kinds, *shared), values)


def _targets(progress: GoalProgress) -> list[_Target]:
    targets = []
    for element, place in zip(progress.elements, progress.layout.places, strict=True):
        index, label, context = str(element["index"]), element["label"], element.get("context") or ""
        if Operation.TYPE_TEXT in element["operations"]:
            targets.append(_Target(ActionOption(Operation.TYPE_TEXT, index), element, place, label, context))
        if Operation.CLICK in element["operations"]:
            targets.append(_Target(ActionOption(Operation.CLICK, index), element, place, label, place.row))
        if Operation.SELECT in element["operations"]:
            for position, entry in enumerate(element.get("options") or [], 1):
                option = ActionOption(Operation.SELECT, f"{index}:{position}")
                targets.append(_Target(option, element, place, entry, f"{label} {context}"))
    return targets


def _ranking(progress: GoalProgress, targets: list[_Target]) -> Columns:
    """Say whether an option is in "the third" row, or in "the cheapest"."""
    goal = progress.goal
    positions, peers = (np.array([getattr(t.place, name) for t in targets]) for name in ("position", "peers"))
    clicked = np.array([target.option.operation == Operation.CLICK for target in targets], bool)
    asked = goal.ordinals[goal.ordinals != 0]
    at_place = np.isin(positions, asked) | np.isin(positions - peers - 1, asked)
    extreme = np.zeros(len(targets), bool)
    for kind in ("rating",) if "rat" in goal.stems or "scor" in goal.stems else ("price", "other"):
        measures = [
            target.place.measure(kind, target.label) if goal.direction else None for target in targets
        ]
        amounts = np.array([-np.inf if m is None else m * goal.direction for m in measures])
        amounts[~clicked | (peers < 2)] = -np.inf
        if np.isfinite(amounts).any():
            extreme = amounts == amounts.max()
            break
    return {
        "at_place": at_place & clicked & (peers > 1),
        "extreme": extreme,
        "first_peer": positions == 1,
        "many_peers": peers > 2,
        "lone": peers == 1,
    }


class _States:
    """The features that depend on what kind of control an option is, and on what it holds."""

    def __init__(
        self, progress: GoalProgress, named: Columns, targets: list[_Target], suggest: Suggest
    ) -> None:
        self.progress, self.goal, self.named = progress, progress.goal, named
        typing = [target for target in targets if target.option.operation == Operation.TYPE_TEXT]
        self.texts = {target.option: suggest(target.element) for target in typing}
        after = progress.filled["index"] if progress.filled else np.inf
        self.buttons = [e["index"] for e in progress.elements if e["index"] > after and _is_pressed(e)][:3]
        places = zip(progress.elements, progress.layout.places, strict=True)
        self.filled_under = next(
            (place.above for element, place in places if element is progress.filled), None
        )
        self.last = progress.kept[-1] if progress.kept else {}
        self.last_label = self.goal.encoder.embed(self.last.get("action") or "")

    def row(self, at: int, target: _Target) -> Row:
        element, history, kind = target.element, self.progress.history, target.option.operation.lower()
        same = [
            action
            for action in history
            if action["kind"] == kind
            and (action.get("action") or "") == target.label
            and action.get("context") in (None, element.get("context"))
        ]
        row: Row = {
            "taken": bool(same),
            "taken_again": len(same) > 1,
            "taken_last": bool(same) and same[-1] is history[-1],
            "taken_in_vain": bool(same) and not same[-1].get("page_changed"),
            "just_in_vain": bool(same) and same[-1] is history[-1] and not same[-1].get("page_changed"),
            "taken_too_seldom": 0 < len(same) < self.goal.count,
            f"role_{_KINDS.get(element['role'], 'other')}": 1,
            "role_named": self.goal.match(element["role"]).whole,
            "in_body": target.place.in_body,
            "in_sentence": target.place.in_sentence,
            "has_row": bool(target.place.row),
        }
        if kind == "type_text":
            return row | self._typing(target, bool(same))
        return row | (self._clicking if kind == "click" else self._selecting)(at, target, bool(same))

    def _clicking(self, at: int, target: _Target, taken: bool) -> Row:
        element, goal, named, progress = target.element, self.goal, self.named, self.progress
        on = any(element.get(state) for state in ("checked", "selected", "expanded"))
        row: Row = {
            "on": on,
            "is_field": Operation.TYPE_TEXT in element["operations"],
            "like_last": float(goal.encoder.embed(target.label) @ self.last_label),
        }
        if "checked" in element:
            wanted = named["precision"][at] * (named["like_all"][at] > 0) * (1 - named["outrun"][at])
            wanted = max(
                wanted,
                2 * named["row_left"][at] * (named["row_behind"][at] == 0) * bool(element.get("context")),
            )
            row["would_obey"] = element["checked"] == (named["unset"][at] > 0.5)
            row["to_set"] = min(wanted, 1) * row["would_obey"]
            row["in_line"] = goal.every and element["checked"] == goal.unset.any()
            row["to_agree"] = named["for_agree"][at] * (not element["checked"])
            row["stray"] = element["checked"] and taken and not named["whole"][at]
        elif not on and ("expanded" in element or element["role"] == "tab"):
            row["to_reveal"] = not taken
        if (
            (typed := self.last.get("text"))
            and progress.edited
            and element["index"] > progress.edited["index"]
        ):
            row["to_pick"] = (
                typed.lower() in target.label.lower() and element["index"] < progress.edited["index"] + 9
            )
        if progress.filled and element["index"] in self.buttons:
            sends = max(named[f"for_{name}"][at] for name in ("submit", "onward", "yes", "search"))
            row["sender_submits"] = (
                sends * (not named["has_rivals"][at]) * (not taken or bool(progress.edited))
            )
            row["sender"] = bool(progress.edited) / (element["index"] - progress.filled["index"]) ** 0.5
            row["sender_in_block"] = target.place.above == self.filled_under
            row["first_sender"] = element["index"] == self.buttons[0]
        return row

    def _typing(self, target: _Target, taken: bool) -> Row:
        element, progress = target.element, self.progress
        text, wanted = self.texts[target.option]
        value, span = element.get("value") or "", self.goal.match(text).run
        span = span / max(float(span.sum()), 1)
        beside = np.abs(np.arange(len(span))[:, None] - np.flatnonzero(span)).min(axis=1, initial=9) < 4
        rivals = [
            sure for option, (other, sure) in self.texts.items() if other == text and option != target.option
        ]
        typed = [action.get("action") for action in progress.kept if action.get("text") == text]
        return {
            "filled": bool(value),
            "holds_text": value in (text, "•" * len(text)),
            "wanted": wanted,
            "wanted_behind": max([wanted, *rivals]) - wanted,
            "to_fill": wanted * (value != text and target.label not in typed and not (taken and value)),
            "is_password": element.get("input_type") == "password",
            "text_typed": bool(typed),
            "label_by_text": float(self.goal.likeness(target.label)[beside].max(initial=0)),
            "text_left": float(span @ progress.left),
            "text_offered": float(span @ progress.offered),
            "text_shown": float(span @ progress.shown),
            "text_quoted": text in self.goal.quotes,
            **{
                f"text_{name}": float(span @ self.goal.under[:, [*words.ASKS].index(name)])
                for name in ("search", "type")
            },
        }

    def _selecting(self, at: int, target: _Target, taken: bool) -> Row:
        value, named = target.element.get("value") or "", self.named
        held, precision = self.goal.match(value).precision, named["precision"][at]
        settled = any(
            action["kind"] == "select" and action.get("action") == value for action in self.progress.kept
        )
        return {
            "on": value == target.label,
            "settled": settled,
            "held_precision": held,
            "to_set": precision * (named["like_all"][at] > 0) * (precision > held) * (not settled),
        }


def _is_pressed(element: Json) -> bool:
    plain = "checked" not in element and element["role"] not in ("link", "option", "tab")
    return plain and element["operations"] == [Operation.CLICK]
