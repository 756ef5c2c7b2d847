"""Rebuilds what a model was asked at each step. A stored request is in its own route's shape."""

from collections.abc import Iterator
from dataclasses import dataclass

from stepscope.data import Json
from stepscope.kinds.browser import choices, questions
from stepscope.kinds.browser.history import History
from stepscope.kinds.browser.page import Page
from stepscope.kinds.classify.task import QUESTION
from stepscope.log import events as ev
from stepscope.log.fold import AttemptSummary, AttemptView, StepState
from stepscope.models.base import Answer, Question
from stepscope.store.reader import StoreReader
from stepscope.suite.schema import BrowserOptions

KINDS = ("browser", "classify")


@dataclass(frozen=True)
class StoredQuestion:
    """The question of one step."""

    attempt: AttemptSummary
    step: StepState
    state: Json
    questions: dict[str, Question]
    page: Page | None = None

    @property
    def answer(self) -> ev.Decided | None:
        """The first that a model gave, whoever overruled it. A fork's repeats asked no model."""
        first = self.step.escalated or self.step.overridden or self.step.decided
        return first if first and first.by in ("model", "teacher") else None

    @property
    def follow_ups(self) -> dict[str, str]:
        return choices.TARGET_QUESTIONS if self.page else {}

    def decision(self, answers: dict[str, Answer]) -> ev.Decided:
        if self.page:
            return choices.answered(self.page, answers)
        return ev.Decided(operation=answers[QUESTION].choice, probabilities=answers[QUESTION].probabilities)


def of_attempt(
    store: StoreReader, suite: Json, view: AttemptView, first: int = 1
) -> Iterator[StoredQuestion]:
    """From step `first` on."""
    if view.summary.kind == "classify":
        return _items(store, suite, view, first)
    return _pages(store, suite, view, first)


def _pages(store: StoreReader, suite: Json, view: AttemptView, first: int) -> Iterator[StoredQuestion]:
    left_out = questions.switched_off(BrowserOptions.model_validate(suite.get("browser", {})))
    history = History()
    for step in view.steps:
        if step.observed:
            page = Page.model_validate_json(store.read(step.observed.page))
            history.saw(page)
            if step.n >= first:
                asked = questions.questions(view.goal, page, left_out)
                yield StoredQuestion(view.summary, step, questions.state(page, history.entries), asked, page)
            blocks = [judged for judged in step.verdicts if judged.verdict == "block"]
            if step.decided and step.acted:
                history.acted(step.n, page, step.decided, step.acted)
            elif step.decided and blocks:
                history.blocked(step.n, page, step.decided, blocks)
        if step.took_over and suite["models"][step.took_over.teacher].get("api") == "script":
            history = History()  # a solution is played from the start


def _items(store: StoreReader, suite: Json, view: AttemptView, first: int) -> Iterator[StoredQuestion]:
    task = next(task for task in suite["tasks"] if task["id"] == view.summary.task)
    for step in view.steps[first - 1 :]:
        if posed := step.posed:
            options = {label: task["options"][label] for label in posed.options}
            asked = {QUESTION: Question({"question": task["question"]}, options)}
            yield StoredQuestion(view.summary, step, {"text": store.read(posed.text).decode()}, asked)
