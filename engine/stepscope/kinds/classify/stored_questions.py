"""Rebuilds the questions of a stored classify attempt, and the examples worth learning from it."""

from collections.abc import Iterator

from stepscope.data import Json
from stepscope.kinds.classify.task import QUESTION, decision_of
from stepscope.kinds.stored_question import DecisionExample, StoredQuestion
from stepscope.log import events as ev
from stepscope.log.fold import AttemptView
from stepscope.models.base import Answer, Question
from stepscope.store.reader import StoreReader


class ItemQuestion(StoredQuestion):
    """`ItemQuestion` is the stored question of which label one item has."""

    @property
    def is_reused(self) -> bool:
        return bool(self.step.item_shown and self.step.item_shown.carried_from)

    def decision(self, answers: dict[str, Answer]) -> ev.Decided:
        return decision_of(answers)


def of_attempt(store: StoreReader, suite: Json, view: AttemptView, first: int) -> Iterator[ItemQuestion]:
    task = next(task for task in suite["tasks"] if task["id"] == view.summary.task)
    for step in view.steps[first - 1 :]:
        if shown := step.item_shown:
            options = {label: task["options"][label] for label in shown.options}
            asked = {QUESTION: Question({"question": task["question"]}, options)}
            yield ItemQuestion(view.summary, step, {"text": store.read(shown.text).decode()}, asked)


def training_examples(store: StoreReader, suite: Json, view: AttemptView) -> Iterator[DecisionExample]:
    """The items that were answered rightly."""
    for asked in of_attempt(store, suite, view, 1):
        step = asked.step
        if step.item_shown and step.decided and step.decided.operation == step.item_shown.expected:
            answer = {"label": step.decided.operation}
            yield DecisionExample(step.n, asked.request, answer, step.decided.model or view.summary.model)
