"""Plays the moves of a browser task's `solution`."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urljoin

from stepscope.data import Json
from stepscope.errors import StopAttempt
from stepscope.kinds.browser import answering, nearest
from stepscope.kinds.browser.move import Move
from stepscope.kinds.browser.page import FILE_CHOOSER, OTHER, Operation
from stepscope.kinds.browser.questions import WHOLE_PAGE, target_question
from stepscope.kinds.browser.task import BrowserTask
from stepscope.kinds.solution import Solution
from stepscope.log.outcomes import Reason
from stepscope.models.base import Question

_MAX_WAITS = 3
# An app that has only just started may draw nothing for many seconds.
_MAX_WAITS_IN_APP = 9


class BrowserSolution(Solution):
    """Makes each move once its element is offered, and scrolls or waits until it is."""

    def __init__(self, task: BrowserTask, name: str = "solution") -> None:
        self._moves, self._name = task.solution or [], name
        self._max_waits = _MAX_WAITS_IN_APP if task.app else _MAX_WAITS
        self._begun = False
        self._position = 0
        self._played_after: list[Json] | None = None
        self._scroll = Operation.SCROLL_DOWN
        self._waits = 0
        self._seen: dict[str, str] = {}
        """What was offered while the next move was looked for."""

    def choose(self, state: Json, questions: dict[str, Question]) -> dict[str, str]:
        moves, recent = self._moves, state["recent_actions"]
        if not self._begun:  # a fork has made some of the moves already
            self._begun, self._position = True, _moves_made(moves, recent)
        self._move_on(recent)
        if self._position == len(moves) or moves[self._position].answer:
            choices = {"operation": Operation.DONE.value}
        elif found := _choices(moves[self._position], state, questions):
            choices, self._played_after = found, recent if _ends_move(moves[self._position], found) else None
        else:
            self._seen |= nearest.offers(state["elements"])
            choices = {"operation": self._look_for(moves[self._position], questions["operation"]).value}
        return choices

    def _move_on(self, recent: list[Json]) -> None:
        # A stale decision leaves the history as it was, and its move has to be made again.
        if self._played_after is not None and recent != self._played_after:
            self._position, self._scroll, self._waits = self._position + 1, Operation.SCROLL_DOWN, 0
            self._seen = {}
        self._played_after = None

    def _look_for(self, move: Move, operations: Question) -> Operation:
        """Look for a move's element: scroll down to the end, up to the top, then wait a little."""
        if self._scroll not in operations.options:
            self._scroll = Operation.SCROLL_UP
        if self._scroll in operations.options:
            return self._scroll
        self._waits += 1
        if self._waits > self._max_waits:
            wanted = move.model_dump_json(exclude_none=True)
            missing = f"move {self._position + 1} of the {self._name} is not offered: {wanted}"
            label = move.to if Operation.DROP in operations.options else move.select or move.element
            raise StopAttempt(Reason.BLOCKED, missing + nearest.to(label, move.near, self._seen))
        return Operation.WAIT

    def write(self, request: Json) -> str:
        field, recent = request["field"], request["recent_actions"]
        if field == answering.FIELD:
            return next((move.answer for move in self._moves[self._position :] if move.answer), "")
        self._move_on(recent)
        for position, move in enumerate(self._moves):
            text = _text(move, request.get("operation", Operation.TYPE_TEXT))
            if position >= self._position and text is not None and _is_named(field, move.element, move.near):
                self._position, self._played_after = position, recent
                return text
        raise StopAttempt(
            Reason.HELPER_ERROR, f"the {self._name} has no text for the field {field['label']!r}"
        )


def _text(move: Move, operation: str) -> str | None:
    texts: dict[str, str | None] = {
        Operation.TYPE_TEXT: move.type if move.to is None else move.to,
        Operation.SELECT_TEXT: move.select_text,
        Operation.PRESS_KEY: move.key,
        Operation.GO_TO: move.go_to,
    }
    return texts[operation]


def _moves_made(moves: list[Move], recent: list[Json]) -> int:
    made = 0
    for entry in recent:
        if made < len(moves):
            made += _was_made(moves[made], entry)
    return made


def _was_made(move: Move, entry: Json) -> bool:
    if move.drag:
        return entry["kind"] == "drop" or (entry["kind"], entry["text"]) == ("type_text", move.to)
    if move.key:
        return move.key in (entry["text"], entry["action"], entry["kind"] == "press_enter" and "Enter")
    kinds = {
        "upload": move.upload,
        "switch_tab": move.tab,
        "go_to": move.go_to,
        "select_text": move.select_text,
    }
    if any(kinds.values()):
        return bool(kinds.get(entry["kind"]))
    name = move.do or move.select or move.element or ""
    return bool(name.casefold() == (entry["action"] or entry["kind"]).casefold())


def _ends_move(move: Move, choices: dict[str, str]) -> bool:
    """Picking up only begins a drag, and a click that opens the file chooser only begins an upload."""
    return choices["operation"] != (Operation.CLICK if move.upload else Operation.DRAG)


def _choices(move: Move, state: Json, questions: dict[str, Question]) -> dict[str, str] | None:
    offered = questions["operation"].options
    plain = Operation.PRESS_ENTER.value if move.key == "Enter" else move.do
    if plain and plain in offered:
        return {"operation": plain}
    for operation, key in _ways(move, state, questions):
        if operation in offered:
            return {"operation": operation.value, target_question(operation) or "": key}
    return None


def _ways(move: Move, state: Json, questions: dict[str, Question]) -> Iterator[tuple[Operation, str]]:
    """The operations and targets that would make the move, the best first."""

    def options(operation: Operation) -> dict[str, str]:
        question = questions.get(target_question(operation) or "")
        return question.options if question else {}

    def listed(operation: Operation, fits: Callable[[str], bool]) -> Iterator[tuple[Operation, str]]:
        found = (key for key, text in options(operation).items() if key != OTHER and fits(text))
        yield from ((operation, key) for key in found)
        if OTHER in options(operation):
            yield operation, OTHER

    def named(operation: Operation, label: str | None, near: str | None) -> Iterator[Json]:
        return (e for e in state["elements"] if operation in e["operations"] and _is_named(e, label, near))

    def on_element(operation: Operation) -> Iterator[tuple[Operation, str]]:
        return ((operation, str(element["index"])) for element in named(operation, move.element, move.near))

    if move.key:
        yield from listed(Operation.PRESS_KEY, lambda key: key == move.key)
    elif part := move.tab:
        yield from listed(Operation.SWITCH_TAB, lambda tab: part.casefold() in tab.casefold())
    elif address := move.go_to:
        yield from listed(Operation.GO_TO, lambda url: url == urljoin(url, address))
    elif move.select:
        for element in named(Operation.SELECT, move.into, move.near):
            if move.select in element["options"]:
                yield Operation.SELECT, f"{element['index']}:{element['options'].index(move.select) + 1}"
    elif move.upload:
        choosers = [element for element in state["elements"] if element["role"] == FILE_CHOOSER]
        takers = {str(e["index"]) for e in choosers or named(Operation.UPLOAD, move.into, move.near)}
        for key, text in options(Operation.UPLOAD).items():
            if key.partition(":")[0] in takers and text.startswith(f"{Path(move.upload).name} into "):
                yield Operation.UPLOAD, key
        if move.into:
            yield from on_element(Operation.CLICK)
    elif move.drag:
        yield from ((Operation.DROP, str(e["index"])) for e in named(Operation.DROP, move.to, move.to_near))
        # A slider is dragged to a number by setting it.
        if re.fullmatch(r"-?[\d.]+", move.to or ""):
            yield from on_element(Operation.TYPE_TEXT)
        yield from on_element(Operation.DRAG)
    elif move.select_text:
        if move.into is None and WHOLE_PAGE in options(Operation.SELECT_TEXT):
            yield Operation.SELECT_TEXT, WHOLE_PAGE
        yield from on_element(Operation.SELECT_TEXT)
    elif move.type is not None:
        yield from on_element(Operation.TYPE_TEXT)
    elif move.element:
        others = Operation.DOUBLE_CLICK if move.double_click else Operation.RIGHT_CLICK
        yield from on_element(Operation.CLICK if move.click else others)


def _is_label(label: str, written: str) -> bool:
    """A move may leave out a form's colon after the label, or write " ..." for any end of it."""
    label, written = (" ".join((text.rstrip(": ") or text).casefold().split()) for text in (label, written))
    return label.startswith(written.removesuffix(" ...")) if written.endswith(" ...") else label == written


def _is_named(element: Json, label: str | None, near: str | None) -> bool:
    if label is not None and not _is_label(element["label"], label):
        return False
    # A cell is named by parts of both its row and its column, with a comma between them.
    context = element.get("context", "").casefold()
    return near is None or all(part in context for part in near.casefold().split(", "))
