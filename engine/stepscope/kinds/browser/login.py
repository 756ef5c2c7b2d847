"""Plays a task's `login` before the attempt begins. It makes no steps, and a failure is not the model's."""

from stepscope.errors import Fault, StopAttempt
from stepscope.kinds.browser import choices, questions
from stepscope.kinds.browser.driver import Refused, Stale, Tab
from stepscope.kinds.browser.history import History
from stepscope.kinds.browser.page import Element, Operation, Page
from stepscope.kinds.browser.solution import BrowserSolution
from stepscope.kinds.browser.task import BrowserTask
from stepscope.log import events as ev
from stepscope.models.base import Answer

_MAX_ACTIONS_PER_MOVE = 50


async def log_in(tab: Tab, task: BrowserTask) -> None:
    """Raises `Fault` if a move cannot be made, or if the site plainly did not take the login."""
    before = await tab.login_state()
    try:
        page, passwords = await _play(tab, task)
    except StopAttempt as missing:
        raise Fault(missing.detail) from None
    except Refused as refused:
        raise Fault(f"a move of the login was refused: {refused}") from None
    # A page may keep its form after a login, but then the site has stored something.
    if passwords & password_fields(page) and await tab.login_state() == before:
        raise Fault(f"the login did not succeed: {page.url} still asks for the password")


def password_fields(page: Page) -> set[str]:
    """Their labels."""
    return {element.label for element in page.elements if element.input_type == "password"}


async def _play(tab: Tab, task: BrowserTask) -> tuple[Page, set[str]]:
    """Returns the last page, and the password fields that were typed into."""
    moves, history = BrowserSolution(task.model_copy(update={"solution": task.login}), "login"), History()
    fields: list[Element] = []
    for step in range(_MAX_ACTIONS_PER_MOVE * (len(task.login or []) + 1)):
        history.saw(page := await tab.observe())
        chosen = moves.choose(questions.state(page, history.entries), questions.questions("", page))
        decided = choices.answered(page, {name: Answer(choice) for name, choice in chosen.items()})
        if decided.operation == Operation.DONE:
            return page, {field.label for field in fields if field.input_type == "password"}
        if questions.needs_text(decided.operation, key := decided.target_key or ""):
            fields += filter(None, [questions.element_of(page, key)])
            text = moves.write(questions.text_request("", decided.operation, key, page, history.entries))
            decided = decided.model_copy(update={"text": text})
        try:
            await tab.act(choices.action(page, decided))
        except Stale:
            continue
        history.acted(step, page, decided, ev.Acted(result="done"))
    raise Fault("the login did not come to an end, since its page keeps changing or growing")
