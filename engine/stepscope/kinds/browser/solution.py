"""Plays the moves of a browser task's `solution`."""

from collections.abc import Iterator

from stepscope.data import Json
from stepscope.errors import StopAttempt
from stepscope.kinds.browser import answering, nearest
from stepscope.kinds.browser.page import Operation
from stepscope.kinds.browser.questions import target_question
from stepscope.kinds.browser.task import BrowserTask, Move
from stepscope.kinds.solution import Solution
from stepscope.log.outcomes import Reason
from stepscope.models.base import Question

_MAX_WAITS = 3


class BrowserSolution(Solution):
    """Makes each move once its element is offered, and scrolls or waits until it is."""

    def __init__(self, task: BrowserTask, name: str = "solution") -> None:
        self._moves, self._name = task.solution or [], name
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
        elif found := _choices(moves[self._position], state, questions["operation"]):
            choices, self._played_after = found, recent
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
        if self._waits > _MAX_WAITS:
            wanted = move.model_dump_json(exclude_none=True)
            missing = f"move {self._position + 1} of the {self._name} is not offered: {wanted}"
            label = move.click or move.select or move.into
            raise StopAttempt(Reason.BLOCKED, missing + nearest.to(label, self._seen))
        return Operation.WAIT

    def write(self, request: Json) -> str:
        field, recent = request["field"], request["recent_actions"]
        if field == answering.FIELD:
            return next((move.answer for move in self._moves[self._position :] if move.answer), "")
        self._move_on(recent)
        for position, move in enumerate(self._moves):
            if (
                position >= self._position
                and move.type is not None
                and _is_named(field, move.into, move.near)
            ):
                self._position, self._played_after = position, recent
                return move.type
        raise StopAttempt(
            Reason.HELPER_ERROR, f"the {self._name} has no text for the field {field['label']!r}"
        )


def _moves_made(moves: list[Move], recent: list[Json]) -> int:
    made = 0
    for entry in recent:
        if made < len(moves):
            move = moves[made]
            name = move.do or move.click or move.select or move.into or ""
            made += name.casefold() == (entry["action"] or entry["kind"]).casefold()
    return made


def _choices(move: Move, state: Json, operations: Question) -> dict[str, str] | None:
    if move.do:
        return {"operation": move.do} if move.do in operations.options else None
    operation = Operation.CLICK if move.click else Operation.SELECT if move.select else Operation.TYPE_TEXT
    key = next(_keys(move, operation, state["elements"]), None)
    return {"operation": operation.value, target_question(operation) or "": key} if key else None


def _keys(move: Move, operation: Operation, elements: list[Json]) -> Iterator[str]:
    for element in elements:
        if operation in element["operations"] and _is_named(element, move.click or move.into, move.near):
            if operation is not Operation.SELECT:
                yield str(element["index"])
            elif move.select in element["options"]:
                yield f"{element['index']}:{element['options'].index(move.select) + 1}"


def _is_named(element: Json, label: str | None, near: str | None) -> bool:
    if label is not None and element["label"].casefold().split() != label.casefold().split():
        return False
    return near is None or near.casefold() in element.get("context", "").casefold()
