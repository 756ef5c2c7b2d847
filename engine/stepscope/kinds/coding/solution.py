"""Plays the turns of a coding task's `solution` or `script`."""

from collections.abc import Callable

from stepscope.data import Json
from stepscope.errors import StopAttempt
from stepscope.kinds.coding.copies import copy_command
from stepscope.kinds.coding.patches import apply_command
from stepscope.kinds.coding.task import CodingTask, ScriptedTurn
from stepscope.kinds.coding.tools import BASH, command_of
from stepscope.kinds.solution import Solution
from stepscope.log.outcomes import Reason
from stepscope.models.base import Conversation, Message, ToolCall


class CodingSolution(Solution):
    """Takes the task's turns in order, and then says that it is done."""

    def __init__(self, task: CodingTask) -> None:
        self._turns = (task.solution or []) if task.script is None else task.script

    def reply(self, conversation: Conversation, record: Callable[[Json, Json], None]) -> Message:
        turns = self._turns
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
        record({"system": conversation.system, "messages": said}, {"say": turn.say, "run": command})
        return Message("assistant", turn.say, calls)


def _command(turn: ScriptedTurn) -> str | None:
    if turn.write:
        return copy_command(turn.write)
    return turn.run if turn.patch is None else apply_command(turn.patch)


def _check_applied(turn: ScriptedTurn, messages: list[Message]) -> None:
    """Otherwise a patch that does not apply would look like one that the grader rejects."""
    *_, asked, answered = messages
    if turn.patch and [command_of(call) for call in asked.calls] == [_command(turn)]:
        output, _, status = answered.text.rpartition("\n")
        if status.startswith("[exit status "):
            raise StopAttempt(Reason.BLOCKED, f"{turn.patch.name} does not apply: {' '.join(output.split())}")
