"""This module defines the dialogs that ask for a model, and for a browser action in place of the model's."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rich.text import Text
from textual.app import App

from stepscope.data import Json
from stepscope.kinds.browser import questions
from stepscope.log.events import Choice
from stepscope_tui import text
from stepscope_tui.monitor.screens.input_dialogs import Option, Picker, Prompt
from stepscope_tui.monitor.state.override_options import offers
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views.decision import offer_row
from stepscope_tui.monitor.views.rows import spread

DECIDE_AGAIN = Choice(operation="")
"""In a fork, this choice leaves the step to the model."""


def model_picker(title: str, note: str, names: Iterable[str], own: str) -> Picker[str]:
    """A name that is typed is taken as `--model` takes it."""

    def row(name: str, width: int) -> Text:
        remark = Text("as before" if name == own else "", "muted")
        return spread(Text(f"  {text.one_line(name)}", "text.bold"), remark, width)

    return Picker(title, note, [Option(name, partial(row, name)) for name in dict.fromkeys(names)], typed=str)


async def pick_choice(
    app: App[Any],
    step_view: StepView,
    suite: Json,
    title: str,
    *,
    in_fork: bool = False,
    while_: Callable[[], bool] = lambda: True,
) -> Choice | None:
    """Ask for one of the options that the model had, and then for the text if that option types."""
    offered = offers(step_view, suite)
    options = [Option(offer.choice, partial(offer_row, step_view, offer)) for offer in offered]
    if in_fork:
        options.insert(0, Option(DECIDE_AGAIN, lambda _: Text("  Let the model decide again", "text.bold")))
    choice = await app.push_screen_wait(
        Picker(title, step_view.line(step_view.view.goal), options, while_=while_)
    )
    if choice is None or not questions.needs_text(choice.operation, choice.target_key):
        return choice
    field = next(offer.element for offer in offered if offer.choice is choice)
    verb = "TYPE INTO" if choice.operation == "TYPE_TEXT" else choice.operation.replace("_", " ")
    title = f"{verb} {step_view.line(field.label, 40)}" if field else verb
    secret = field is not None and field.input_type == "password"
    typed = await app.push_screen_wait(Prompt(title, "empty leaves it to the text helper", secret=secret))
    return None if typed is None else choice.model_copy(update={"text": typed or None})
