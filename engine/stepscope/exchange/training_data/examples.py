"""The requests of a stored attempt, rebuilt in one shape, with the answers that are worth learning."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from stepscope.analysis.second_opinion import stored_questions
from stepscope.analysis.second_opinion.stored_questions import StoredQuestion
from stepscope.data import Json
from stepscope.kinds.browser import questions
from stepscope.kinds.browser.page import Operation
from stepscope.log.fold import AttemptView, StepState
from stepscope.masking.passwords import Passwords
from stepscope.models.base import as_choice
from stepscope.store.reader import StoreReader

# Our own words stay readable, whatever short password happens to be part of one.
_OURS = {"type", "question", "role", "input_type", "operations", "kind", *Operation}


@dataclass(frozen=True)
class DecisionExample:
    step: int
    request: Json
    answer: Json
    model: str | None
    """None for a person."""


def of_browser(store: StoreReader, suite: Json, view: AttemptView) -> Iterator[DecisionExample]:
    passwords = Passwords(store.passwords(view))
    first = next((step.n + 1 for step in view.steps if step.took_over), 1)
    for asked in stored_questions.of_attempt(store, suite, view, first):
        for example in _of_step(view, asked) if _worth_learning(asked.step) else ():
            # A text that is a password teaches nothing once it is masked.
            if not passwords.found_in(example.answer.get("text", "")):
                request = {key: passwords.masked_in(part, _OURS) for key, part in example.request.items()}
                yield replace(example, request=request)


def _worth_learning(step: StepState) -> bool:
    """A fork's repeats are left to the attempt that decided them."""
    if step.decided is None or step.decided.by == "fork":
        return False
    if step.acted is None and step.decided.operation == Operation.DONE:
        return all(judged.verdict == "allow" for judged in step.verdicts)
    return step.acted is not None and step.acted.result == "done"


def _of_step(view: AttemptView, asked: StoredQuestion) -> Iterator[DecisionExample]:
    step, page, decided = asked.step, asked.page, asked.step.decided
    assert page and decided
    answer = {"operation": decided.operation}
    if decided.target_key and (name := questions.target_question(Operation(decided.operation))):
        answer[name] = decided.target_key
    chooser = None if decided.by == "person" else decided.model or view.summary.model
    yield DecisionExample(step.n, _request(asked), answer, chooser)
    if decided.target_key and decided.text is not None and not decided.secret:
        # Before the hold, the helper wrote for the decision that a person then replaced.
        since = step.held.at if step.held and step.overridden else 0
        helper = next((call.model for call in step.calls if call.role == "helper" and call.at >= since), None)
        field, _ = questions.locate(page, decided.target_key)
        request = questions.helper_request(view.goal, field, page, asked.state["recent_actions"])
        yield DecisionExample(step.n, request, {"text": decided.text}, helper)


def of_classify(store: StoreReader, suite: Json, view: AttemptView) -> Iterator[DecisionExample]:
    """The items that were answered rightly."""
    for asked in stored_questions.of_attempt(store, suite, view):
        step = asked.step
        if step.posed and step.decided and step.decided.operation == step.posed.expected:
            answer = {"label": step.decided.operation}
            yield DecisionExample(step.n, _request(asked), answer, step.decided.model or view.summary.model)


def _request(asked: StoredQuestion) -> Json:
    wire = {name: as_choice(question) for name, question in asked.questions.items()}
    return {"state": asked.state, "questions": wire}
