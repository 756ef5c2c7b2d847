"""Who makes a browser attempt's decisions: the contestant, or its teacher."""

from functools import partial

from stepscope.attempt import escalation
from stepscope.attempt.context import AttemptContext
from stepscope.data import Json
from stepscope.kinds.browser import choices
from stepscope.kinds.browser.page import Page
from stepscope.log import events as ev
from stepscope.models import decisions
from stepscope.models.base import Question


class Player:
    def __init__(self, attempt: AttemptContext, name: str) -> None:
        self.name = name
        self.helper = attempt.model(attempt.suite.models[name].text_helper or name, "helper")

    async def decide(self, page: Page, state: Json, asked: dict[str, Question]) -> ev.Decided:
        raise NotImplementedError


class Contestant(Player):
    def __init__(self, attempt: AttemptContext) -> None:
        super().__init__(attempt, attempt.planned.model)
        self._decider = escalation.Decider(attempt)

    async def decide(self, page: Page, state: Json, asked: dict[str, Question]) -> ev.Decided:
        return await self._decider.decide(
            state, asked, choices.target_needed, partial(choices.answered, page)
        )


class Teacher(Player):
    def __init__(self, attempt: AttemptContext, name: str) -> None:
        super().__init__(attempt, name)
        self._model = attempt.model(name, "teacher")
        self.scripted = self._model.scripted

    async def decide(self, page: Page, state: Json, asked: dict[str, Question]) -> ev.Decided:
        answers = await decisions.ask(self._model, state, asked, choices.target_needed)
        return choices.answered(page, answers).model_copy(update={"by": "teacher", "model": self.name})
