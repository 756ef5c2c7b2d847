"""The `done-check` hook: a decision model reads the goal and the final page, and blocks an early DONE."""

from stepscope.kinds.browser.hook import BrowserHook, Claim, Verdict
from stepscope.models import decisions
from stepscope.models.base import Question

DONE, NOT_DONE = "done", "not_done"

QUESTION = "Does the page show that the whole goal has been reached?"
OPTIONS = {
    DONE: "The page shows that every part of the goal has been reached.",
    NOT_DONE: "Some part of the goal is missing, wrong or not shown.",
}


def item_text(goal: str, url: str, title: str, text: str) -> str:
    """What the model reads, both live and as an exported item."""
    return f"Goal: {goal}\nURL: {url}\nTitle: {title}\n\n{text}".strip()


class DoneCheck(BrowserHook):
    asks_model = True

    async def judge(self, claim: Claim) -> Verdict:
        state = {"text": item_text(claim.goal, claim.url, claim.title, claim.text)}
        asked = {"label": Question({"question": QUESTION}, OPTIONS)}
        answer = (await decisions.ask(self.model(), state, asked))["label"]
        if answer.choice == DONE:
            return Verdict("allow", "the page shows that the goal is reached", answer.probabilities)
        return Verdict(
            "block", "The page does not show that the whole goal is reached.", answer.probabilities
        )
