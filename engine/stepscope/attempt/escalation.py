"""Hands a decision to a second model where the contestant is unsure of it."""

from collections.abc import Mapping
from typing import Self

from stepscope.attempt.context import AttemptContext
from stepscope.data import Json
from stepscope.errors import StopAttempt
from stepscope.log import events as ev
from stepscope.log.outcomes import Reason
from stepscope.models import decisions
from stepscope.models.base import Answer, Question
from stepscope.suite.schema import Suite


def models_used(suite: Suite, model: str) -> dict[str, ev.Role]:
    """The contestant, and the model that it escalates to."""
    escalate = suite.models[model].escalate
    return {escalate.to: "escalation", model: "player"} if escalate else {model: "player"}


class EscalationModel:
    """`EscalationModel` is the second model of a contestant that has `escalate`, with the rule for asking
    it.
    """

    def __init__(self, attempt: AttemptContext, to: str, below: float) -> None:
        self._attempt, self.to, self._below = attempt, to, below
        self._model = attempt.model(to, "escalation")

    @classmethod
    def of(cls, attempt: AttemptContext) -> Self | None:
        escalate = attempt.suite.models[attempt.planned.model].escalate
        return cls(attempt, escalate.to, escalate.below) if escalate else None

    def is_unsure(self, decided: ev.Decided) -> bool:
        return decided.by == "model" and decided.confidence is not None and decided.confidence < self._below

    def replaces(self, decided: ev.Decided) -> bool:
        """Whether the second model decides this step. If so, the contestant's decision is logged here."""
        attempt = self._attempt
        if decided.probability is None:  # An unknown probability is not a low one.
            attempt.notice(
                f"{attempt.planned.model} gave no probability for a choice; "
                f"such steps are not handed to {self.to}"
            )
        if not self.is_unsure(decided):
            return False
        attempt.emit(decided)
        attempt.check_money()
        return True

    async def ask(
        self, state: Json, questions: dict[str, Question], follow_ups: Mapping[str, str] | None = None
    ) -> dict[str, Answer]:
        """The second model's answers, as `decisions.ask` gives them."""
        if further := self._model.context.config.escalate:
            self._attempt.notice(f"a step handed to {self.to} is not handed on to {further.to}")
        try:
            return await decisions.ask(self._model, state, questions, follow_ups)
        except StopAttempt as ended:
            if ended.reason in (Reason.API_ERROR, Reason.REQUEST_REFUSED):  # Say whose answer it was.
                raise StopAttempt(ended.reason, f"escalated to {self.to}: {ended}") from ended
            raise

    def attributed(self, decided: ev.Decided) -> ev.Decided:
        """The decision, marked as the second model's."""
        return decided.model_copy(update={"by": "escalation", "model": self.to})
