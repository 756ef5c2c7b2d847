"""Plays a classify task's right labels."""

from stepscope.data import Json
from stepscope.kinds.classify.task import ClassifyTask
from stepscope.kinds.solution import Solution
from stepscope.models.base import Question


class ClassifySolution(Solution):
    """Gives each item its right label."""

    def __init__(self, task: ClassifyTask) -> None:
        self._labels = task.solution()

    def choose(self, state: Json, questions: dict[str, Question]) -> dict[str, str]:
        return dict.fromkeys(questions, self._labels[state["text"]])
