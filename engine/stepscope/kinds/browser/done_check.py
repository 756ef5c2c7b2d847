"""The `done-check` hook: a decision model reads the goal and the final page, and blocks an early DONE."""

from stepscope.hooks.base import Claim, StopHook, Verdict
from stepscope.models import decisions
from stepscope.models.base import Question
from stepscope.suite.hooks import ModelHookConfig

DONE, NOT_DONE = "done", "not_done"

QUESTION = "Does the page show that the whole goal has been reached?"
OPTIONS = {
    DONE: "The page shows that every part of the goal has been reached.",
    NOT_DONE: "Some part of the goal is missing, wrong or not shown.",
}


def item_text(goal: str, url: str, title: str, text: str) -> str:
    """What the model reads, both live and as an exported item."""
    return f"Goal: {goal}\nURL: {url}\nTitle: {title}\n\n{text}".strip()


class DoneCheck(StopHook):
    """Asks its `model`, or else the contestant's, whether the page shows that the goal is reached."""

    kinds = ("browser",)
    config_type = ModelHookConfig
    config: ModelHookConfig

    async def check(self, claim: Claim) -> Verdict:
        self._attempt.check_money()
        model = self._attempt.model(self.config.model or self._attempt.planned.model, "hook")
        state = {"text": item_text(claim.request, claim.url, claim.title, claim.text)}
        asked = {"label": Question({"question": QUESTION}, OPTIONS)}
        answer = (await decisions.ask(model, state, asked))["label"]
        if answer.choice == DONE:
            reason = "the page shows that the goal is reached"
            return Verdict("allow", reason, probabilities=answer.probabilities)
        reason = "The page does not show that the whole goal is reached."
        return Verdict("block", reason, probabilities=answer.probabilities)
