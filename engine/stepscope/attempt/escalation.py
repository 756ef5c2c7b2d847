"""A contestant's decisions, handed to another model where it is unsure."""

from collections.abc import Callable

from stepscope.attempt.context import AttemptContext
from stepscope.data import Json
from stepscope.errors import StopAttempt
from stepscope.log import events as ev
from stepscope.log.outcomes import Reason
from stepscope.models import decisions
from stepscope.models.base import Answer, Question
from stepscope.suite.schema import Suite

Answers = dict[str, Answer]


def models_used(suite: Suite, model: str) -> dict[str, ev.Role]:
    """The models that a `Decider` for `model` may call."""
    escalate = suite.models[model].escalate
    return {escalate.to: "escalation", model: "player"} if escalate else {model: "player"}


class Decider:
    def __init__(self, attempt: AttemptContext) -> None:
        self._attempt = attempt
        self._player = attempt.model(attempt.planned.model, "player")
        self._escalate = escalate = self._player.context.config.escalate
        self._second = attempt.model(escalate.to, "escalation") if escalate else None

    async def decide(
        self,
        state: Json,
        questions: dict[str, Question],
        needed: Callable[[Answers], str | None],
        decision: Callable[[Answers], ev.Decided],
    ) -> ev.Decided:
        """The decision to act on, for the caller to log. One that it replaces is logged here."""
        first = decision(await decisions.ask(self._player, state, questions, needed))
        if self._escalate and first.probability is None:  # unknown is not zero
            name, to = self._player.context.name, self._escalate.to
            self._attempt.notice(
                f"{name} gave no probability for a choice; such steps are not handed to {to}"
            )
        if not self.hands_on(first):
            return first
        self._attempt.emit(first)
        self._attempt.check_money()
        return await self.second_decision(state, questions, needed, decision)

    def hands_on(self, decided: ev.Decided) -> bool:
        if not self._escalate or decided.by != "model" or decided.confidence is None:
            return False
        return decided.confidence < self._escalate.below

    async def second_decision(
        self,
        state: Json,
        questions: dict[str, Question],
        needed: Callable[[Answers], str | None],
        decision: Callable[[Answers], ev.Decided],
    ) -> ev.Decided:
        """For a step whose first decision is logged, and is one that `hands_on`."""
        assert self._escalate and self._second
        if further := self._second.context.config.escalate:
            self._attempt.notice(f"a step handed to {self._escalate.to} is not handed on to {further.to}")
        try:
            second = decision(await decisions.ask(self._second, state, questions, needed))
        except StopAttempt as ended:
            if ended.reason in (Reason.API_ERROR, Reason.REQUEST_REFUSED):  # say whose answer it was
                raise StopAttempt(ended.reason, f"escalated to {self._escalate.to}: {ended}") from ended
            raise
        return second.model_copy(update={"by": "escalation", "model": self._escalate.to})
