"""This module defines the base class of what the `script` model plays: a task's own solution."""

from collections.abc import Callable

from stepscope.data import Json
from stepscope.models.base import Conversation, Message, Question
from stepscope.suite.schema import Task


class Solution:
    """Answers in a model's place, for one attempt. This one asks `Task.solve`."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def choose(self, state: Json, questions: dict[str, Question]) -> dict[str, str]:
        """The chosen option, by question."""
        return {name: self._task.solve(state, list(question.options)) for name, question in questions.items()}

    def write(self, request: Json) -> str:
        """What to type, as a text helper."""
        raise NotImplementedError

    def reply(self, conversation: Conversation, record: Callable[[Json, Json], None]) -> Message:
        """The next message. `record` takes the request and the reply, as the log should show them."""
        raise NotImplementedError
