"""Every action that a page allows, and the features by which the head scores it."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stepscope.browser.page import Operation
from stepscope.data import Json
from stepscope_adapters.local.encoder import Floats
from stepscope_adapters.local.head import Table
from stepscope_adapters.local.progress import Progress, purposes, squash

_TARGETED = (Operation.CLICK, Operation.TYPE_TEXT, Operation.SELECT)
_ROLES = {"link": "link", "button": "button", "tab": "tab", "radio": "radio", "searchbox": "search"}
_ROLES |= {"checkbox": "checkbox", "switch": "checkbox"}
# For these, the page's best is a feature too, and so is an option's distance from it.
_COMPARED = ("label_left", "both_left", "both_all", "meaning", "to_set", "to_fill", "to_reveal", "for_more")

Row = dict[str, float]
Suggest = Callable[[Json], tuple[str, float]]
"""For a field: the likeliest text, and the probability that the goal has any for it."""


class Option(NamedTuple):
    operation: str
    target: str | None = None
    """Its name in the operation's target question."""


def options(progress: Progress, suggest: Suggest) -> tuple[list[Option], Table]:
    """All operations are listed, offered or not, so that scores never depend on which options were asked."""
    rows: dict[Option, Row] = {}
    page = _Elements(progress)
    for element in progress.elements:
        index, operations = str(element["index"]), element["operations"]
        if Operation.TYPE_TEXT in operations:
            rows[Option(Operation.TYPE_TEXT, index)] = page.typing(element, *suggest(element))
        if Operation.CLICK in operations:
            rows[Option(Operation.CLICK, index)] = page.clicking(element)
        if Operation.SELECT in operations:
            for position, entry in enumerate(element.get("options", []), 1):
                rows[Option(Operation.SELECT, f"{index}:{position}")] = page.selecting(element, entry)

    best = {name: max((row.get(name, 0) for row in rows.values()), default=0) for name in _COMPARED}
    pending = 0
    for row in rows.values():
        row.update({f"{name}_behind": best[name] - row.get(name, 0) for name in _COMPARED[:4]})
        row["pending_above"] = min(pending, 1)
        pending += max(row.get("to_set", 0), row.get("to_fill", 0)) > 0.6
    shared = progress.features() | {f"best_{name}": value for name, value in best.items()}
    for name in ("sender", "sender_submits"):
        shared[f"best_{name}"] = max((row.get(name, 0) for row in rows.values()), default=0)
    rows |= {Option(operation): {} for operation in Operation if operation not in _TARGETED}
    for option, row in rows.items():
        row[f"is_{option.operation}"] = 1
    return list(rows), Table.of(list(rows.values()), shared)


class _Elements:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.goal = goal = progress.goal
        self.left_total = max(float(progress.left.sum()), 0.1)
        self.left_vector = progress.left @ goal.vectors / self.left_total
        labels = Counter(element["label"] for element in progress.elements if element.get("context"))
        self.repeated = {label for label, count in labels.items() if count > 2}
        self.rivals: dict[str, list[float]] = defaultdict(list)
        """By label: how well the row of each element with that label fits what is left."""
        self.longest = goal.zeros()
        """For each word of the goal, the longest stretch through it that any label or row has."""
        for element in progress.elements:
            self.rivals[element["label"]].append(self._row_fit(element))
            for text in (element["label"], element.get("context") or "", *element.get("options", [])):
                run = goal.match(text).run
                self.longest = np.maximum(self.longest, run * (run @ goal.weight))
        after = progress.edited["index"] if progress.edited else None
        buttons = [e for e in progress.elements if after and e["index"] > after and _is_pressed(e)]
        self.next_button = buttons[0] if buttons else None

    def _row_fit(self, element: Json) -> float:
        row = self.goal.match(self._row(element))
        return float((row.hit + row.run) @ (self.progress.left + 0.2 * self.goal.weight)) / 2

    def _row(self, element: Json) -> str:
        """The context less the other buttons' labels: "Delete" is no fact about the row of an "Edit"."""
        return " ".join(word for word in (element.get("context") or "").split() if word not in self.repeated)

    def _naming(self, element: Json, label: str, context: str, kind: str) -> Row:
        """How the goal names an option, and whether that option has been taken before."""
        goal, progress, left = self.goal, self.progress, self.progress.left
        match, row, likeness = goal.match(label), goal.match(context), goal.likeness(label)
        both = np.maximum(match.hit, row.hit)
        place = np.flatnonzero(match.run * goal.weight)
        length = float(match.run @ goal.weight)
        vector = goal.encoder.embed(label)
        same = [
            action["kind"] == kind
            and (action.get("action") or "") == label
            and action.get("context") in (None, element.get("context"))
            for action in progress.history
        ]
        rivals = self.rivals[element["label"]]
        return {
            "unlabelled": not label,
            "precision": match.precision,
            "whole": match.whole,
            "leading": match.leading and length > 0.5,
            "spelt": goal.spells(label),
            "is_quote": label in goal.quotes,
            "like_quote": label.lower() in (quote.lower() for quote in goal.quotes),
            "in_quote": _mean(goal.quoted, match.run),
            "named": _mean(goal.named, match.run),
            "negated": _mean(goal.negated, match.run),
            "was_typed": _mean(progress.typed, match.run),
            "in_title": _mean(progress.title, match.run),
            "run": squash(length),
            "outrun": squash(max(0.0, float((self.longest * match.run).max(initial=0)) - length)),
            "cut_name": self._cuts_name(match.run),
            "label_left": squash(match.hit @ left),
            "label_left_share": float(match.hit @ left) / self.left_total,
            "label_all": squash(match.hit @ goal.weight),
            "like_verb": float((likeness * goal.weight * (1 - goal.named) * goal.leads).max(initial=0)),
            "both_left": squash(both @ left),
            "both_left_share": float(both @ left) / self.left_total,
            "both_all": squash(both @ goal.weight),
            "like_left": float((likeness * left).max(initial=0)),
            "like_all": float((likeness * goal.weight).max(initial=0)),
            "meaning": float(vector @ goal.vector),
            "meaning_left": float(vector @ self.left_vector),
            "left_before": squash(left[: place[0]].sum()) if len(place) else 0,
            "offered_before": squash((left * progress.offered)[: place[0]].sum()) if len(place) else 0,
            "left_after": squash(left[place[-1] + 1 :].sum()) if len(place) else 0,
            "row_left": squash((row.hit * (1 - match.hit)) @ left),
            "row_run": squash(row.run @ goal.weight),
            "row_cut_name": self._cuts_name(row.run),
            "names_missed": squash((left * goal.named) @ (1 - both)),
            "has_rivals": len(rivals) > 1,
            "row_behind": squash(2 * (max(rivals) - self._row_fit(element))),
            "taken": any(same),
            "taken_again": sum(same) > 1,
            "taken_last": bool(same) and same[-1],
            f"role_{_ROLES.get(element['role'], 'other')}": 1,
            "role_named": bool(goal.match(element["role"]).whole),
        }

    def _cuts_name(self, run: Floats) -> float:
        """Whether the stretch stops inside a name, as "Blue" does in "Blue Kettle"."""
        goal = self.goal
        joined = goal.named[1:] * goal.named[:-1] * (goal.clause[1:] == goal.clause[:-1])
        return float((joined * (run[1:] != run[:-1])).max(initial=0))

    def clicking(self, element: Json) -> Row:
        label = element["label"]
        row = self._naming(element, label, self._row(element), "click")
        row |= {f"for_{name}": like for name, like in purposes(self.goal, label).items()}
        row["is_field"] = Operation.TYPE_TEXT in element["operations"]
        row["on"] = any(element.get(state) for state in ("checked", "selected", "expanded"))
        if "checked" in element:
            wanted = row["precision"] * (row["like_all"] > 0) * (1 - row["outrun"])
            row["to_set"] = wanted * (element["checked"] == (row["negated"] > 0.5))
            row["stray"] = element["checked"] and row["taken"] and not row["whole"]
        elif not row["on"] and ("expanded" in element or element["role"] == "tab"):
            row["to_reveal"] = 1 - row["taken"]
        if element is self.next_button and self.progress.edited:
            row["sender_submits"] = row["for_submit"]
            row["sender"] = 1 / (element["index"] - self.progress.edited["index"]) ** 0.5
        return row

    def typing(self, element: Json, text: str, wanted: float) -> Row:
        row = self._naming(element, element["label"], element.get("context") or "", "type_text")
        value, span = element.get("value") or "", self.goal.match(text).run
        return row | {
            "for_search": max(purposes(self.goal, element["label"])["search"], row.get("role_search", 0)),
            "filled": bool(value),
            "holds_text": value in (text, "•" * len(text)),
            "wanted": wanted,
            "to_fill": wanted * (value != text and not row["taken"]),
            "text_left": _mean(self.progress.left, span),
            "text_offered": _mean(self.progress.offered, span),
            "text_quoted": text in self.goal.quotes,
        }

    def selecting(self, element: Json, entry: str) -> Row:
        row = self._naming(element, entry, f"{element['label']} {element.get('context') or ''}", "select")
        row["on"] = element.get("value") == entry
        row["settled"] = any(
            action["kind"] == "select" and action.get("action") == element.get("value")
            for action in self.progress.kept
        )
        held = self.goal.match(element.get("value") or "")
        row["held_precision"] = held.precision
        row["to_set"] = row["precision"] * (row["like_all"] > 0) * (row["precision"] > held.precision)
        return row


def _is_pressed(element: Json) -> bool:
    return (
        element["operations"] == [Operation.CLICK] and "checked" not in element and element["role"] != "link"
    )


def _mean(values: Floats, over: Floats) -> float:
    return float(values @ over) / max(float(over.sum()), 1)
