"""This module lists what a person may choose at a browser step: exactly the options that the model had."""

from dataclasses import dataclass

from stepscope.data import Json
from stepscope.kinds.browser import questions
from stepscope.kinds.browser.page import Element, Operation
from stepscope.log import events as ev
from stepscope.suite.schema import BrowserOptions
from stepscope_tui.monitor.state.step_view import StepView


@dataclass(frozen=True)
class Offer:
    """`Offer` is one action that a person may choose in place of the model's."""

    choice: ev.Choice
    description: str
    element: Element | None
    probability: float | None
    """That the model gave to the operation and its target together."""
    chosen: bool


def offers(step_view: StepView, suite: Json) -> list[Offer]:
    """Return the options, with the model's own choice first and then the likeliest."""
    page, step = step_view.page, step_view.step
    if page is None or step is None:
        return []
    left_out = questions.switched_off(BrowserOptions.model_validate(suite.get("browser", {})))
    asked, decided = questions.questions("", page, left_out), step.overridden or step.decided
    found = []
    for operation, meaning in asked["operation"].options.items():
        name = questions.target_question(Operation(operation))
        targets = [*asked[name].options.items()] if name else [(None, meaning)]
        for key, description in targets:
            share = (decided.probabilities or {}).get(operation) if decided else None
            if decided and share is not None and name and key and len(targets) > 1:
                of_target = decided.target_probabilities.get(name, {}).get(key)
                share = None if of_target is None else share * of_target
            element = questions.element_of(page, key)
            chosen = decided is not None and (decided.operation, decided.target_key) == (operation, key)
            choice = ev.Choice(operation=operation, target_key=key)
            found.append(Offer(choice, str(description), element, share, chosen))
    return sorted(found, key=lambda offer: (not offer.chosen, -(offer.probability or 0)))
