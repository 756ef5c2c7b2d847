"""Plays an artifact task's pass control."""

from collections.abc import Callable

from stepscope.data import Json
from stepscope.kinds.artifact.task import ArtifactTask
from stepscope.kinds.solution import Solution
from stepscope.models.base import Conversation, Message
from stepscope.text_files import read_text


class ArtifactSolution(Solution):
    """Replies with the page that must pass."""

    def __init__(self, task: ArtifactTask) -> None:
        self._page = task.controls.passing

    def reply(self, conversation: Conversation, record: Callable[[Json, Json], None]) -> Message:
        assert self._page
        page = read_text(self._page)
        record({"system": conversation.system, "prompt": conversation.messages[0].text}, {"say": page})
        return Message("assistant", page)
