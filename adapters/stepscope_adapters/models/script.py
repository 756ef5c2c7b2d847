"""Plays a task's own solution. It is no model: it gives no probabilities, and is labelled as scripted."""

from collections.abc import Iterator

from stepscope.data import Json, to_json
from stepscope.errors import StopAttempt
from stepscope.kinds.artifact.task import ArtifactTask
from stepscope.kinds.browser.page import Operation
from stepscope.kinds.browser.questions import target_question
from stepscope.kinds.browser.task import BrowserTask, Move
from stepscope.kinds.classify.task import ClassifyTask
from stepscope.kinds.coding.patches import apply_command
from stepscope.kinds.coding.task import CodingTask, ScriptedTurn
from stepscope.kinds.coding.tools import BASH, command_of
from stepscope.log.outcomes import Reason
from stepscope.models.base import Answer, Call, Conversation, Message, Model, ModelContext, Question, ToolCall
from stepscope.suite.models import ModelConfig
from stepscope.text_files import read_text

_MAX_WAITS = 3


class Script(Model):
    """The `script` API, which plays the moves, turns or labels that a task gives as its solution."""

    abilities = frozenset({"decide", "write", "chat"})
    scripted = True
    needs_table = False
    unused_keys = frozenset({"model", "api_key_env", "params", "price", "usd_per_hour"})

    def __init__(self, context: ModelContext[ModelConfig]) -> None:
        super().__init__(context)
        self._begun = False
        self._position = 0
        self._played_after: list[Json] | None = None
        self._scroll = Operation.SCROLL_DOWN
        self._waits = 0
        self._labels = context.task.solution() if isinstance(context.task, ClassifyTask) else None

    async def decide(self, state: Json, questions: dict[str, Question]) -> dict[str, Answer]:
        if self._labels is None:
            choices = self._next_move(state, questions)
        else:
            choices = dict.fromkeys(questions, self._labels[state["text"]])
        asked = {name: vars(question) for name, question in questions.items()}
        self._record({"state": state, "questions": asked}, choices)
        return {name: Answer(choice) for name, choice in choices.items()}

    def _next_move(self, state: Json, questions: dict[str, Question]) -> dict[str, str]:
        assert isinstance(self.context.task, BrowserTask)
        moves, recent = self.context.task.solution or [], state["recent_actions"]
        if not self._begun:  # a fork has made some of the moves already
            self._begun, self._position = True, _moves_made(moves, recent)
        self._move_on(recent)
        if self._position == len(moves):
            choices = {"operation": Operation.DONE.value}
        elif found := _choices(moves[self._position], state, questions["operation"]):
            choices, self._played_after = found, recent
        else:
            choices = {"operation": self._look_for(moves[self._position], questions["operation"]).value}
        return choices

    def _move_on(self, recent: list[Json]) -> None:
        # A stale decision leaves the history as it was, and its move has to be made again.
        if self._played_after is not None and recent != self._played_after:
            self._position, self._scroll, self._waits = self._position + 1, Operation.SCROLL_DOWN, 0
        self._played_after = None

    def _look_for(self, move: Move, operations: Question) -> Operation:
        """Down to the end, up to the top, then wait a little."""
        if self._scroll not in operations.options:
            self._scroll = Operation.SCROLL_UP
        if self._scroll in operations.options:
            return self._scroll
        self._waits += 1
        if self._waits > _MAX_WAITS:
            wanted = move.model_dump_json(exclude_none=True)
            raise StopAttempt(
                Reason.BLOCKED, f"move {self._position + 1} of the solution is not offered: {wanted}"
            )
        return Operation.WAIT

    async def write(self, request: Json) -> str:
        assert isinstance(self.context.task, BrowserTask)
        field, recent = request["field"], request["recent_actions"]
        self._move_on(recent)
        for position, move in enumerate(self.context.task.solution or []):
            if (
                position >= self._position
                and move.type is not None
                and _is_named(field, move.into, move.near)
            ):
                self._position, self._played_after = position, recent
                self._record(request, {"text": move.type})
                return move.type
        raise StopAttempt(Reason.HELPER_ERROR, f"the solution has no text for the field {field['label']!r}")

    async def chat(self, conversation: Conversation) -> Message:
        if isinstance(self.context.task, ArtifactTask):
            return self._reply_with_control(self.context.task, conversation)
        assert isinstance(self.context.task, CodingTask)
        task = self.context.task
        turns = (task.solution or []) if task.script is None else task.script
        played = sum(message.role == "assistant" for message in conversation.messages)
        if 0 < played <= len(turns):
            _check_applied(turns[played - 1], conversation.messages)
        turn = turns[played] if played < len(turns) else ScriptedTurn(say="Done.")
        command = _command(turn)
        calls = (ToolCall(f"call_{played + 1}", BASH.name, {"command": command}),) if command else ()
        said = [
            {"role": message.role, "content": message.text, "calls": [vars(call) for call in message.calls]}
            for message in conversation.messages
        ]
        self._record({"system": conversation.system, "messages": said}, {"say": turn.say, "run": command})
        return Message("assistant", turn.say, calls)

    def _reply_with_control(self, task: ArtifactTask, conversation: Conversation) -> Message:
        assert task.controls.passing
        page = read_text(task.controls.passing)
        self._record({"system": conversation.system, "prompt": conversation.messages[0].text}, {"say": page})
        return Message("assistant", page)

    def _record(self, request: Json, reply: Json) -> None:
        self.context.record(Call.free(to_json(request), 0, reply=to_json(reply)))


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


def _command(turn: ScriptedTurn) -> str | None:
    return turn.run if turn.patch is None else apply_command(turn.patch)


def _check_applied(turn: ScriptedTurn, messages: list[Message]) -> None:
    """Otherwise a patch that does not apply would look like one that the grader rejects."""
    *_, asked, answered = messages
    if turn.patch and [command_of(call) for call in asked.calls] == [_command(turn)]:
        output, _, status = answered.text.rpartition("\n")
        if status.startswith("[exit status "):
            raise StopAttempt(Reason.BLOCKED, f"{turn.patch.name} does not apply: {' '.join(output.split())}")
