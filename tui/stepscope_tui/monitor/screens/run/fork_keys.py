"""This module defines the key that forks an attempt."""

import asyncio
from functools import partial
from threading import Event

from stepscope import plugins
from stepscope.data import Json
from stepscope.log.events import Choice
from stepscope_tui import text
from stepscope_tui.monitor.screens.base import REFUSALS
from stepscope_tui.monitor.screens.dialogs import WaitDialog
from stepscope_tui.monitor.screens.input_dialogs import Prompt
from stepscope_tui.monitor.screens.run.key_group import KeyGroup
from stepscope_tui.monitor.screens.run.pickers import DECIDE_AGAIN, model_picker, pick_choice
from stepscope_tui.monitor.state.step_view import StepView


class ForkKeys(KeyGroup):
    """This key goes on from the step shown as a new run, and opens that run."""

    @property
    def can_fork(self) -> bool:
        if not self.has_attempt or self.attempt.imported_from:  # an import has no task to go on with
            return False
        return self.step_view.n > 0 and self.traits.forkable

    async def action_fork(self) -> None:
        self.stop_on_step()
        step_view, choice, message = self.step_view, None, None
        suite, own = self.state.store.suite(step_view.attempt.run_id), step_view.attempt.model
        title = f"FORK {text.one_line(step_view.attempt.task, 40)} AT STEP {step_view.n}"
        if self.traits.steered_by == "choice" and not step_view.view.is_outside_agent:
            choice = await pick_choice(self.screen.app, step_view, suite, title, in_fork=True)
        else:
            message = await self.ask(Prompt(title, "a message to the agent, if you like"))
        if choice is None and message is None:
            return
        note = "Which model goes on? Another can be typed, as for --model."
        models = [name for name, table in suite.get("models", {}).items() if self._can_go_on(table)]
        if model := await self.ask(model_picker(title, note, [own, *models], own)):
            await self._fork(step_view, model, None if choice is DECIDE_AGAIN else choice, message or None)

    def _can_go_on(self, table: Json) -> bool:
        """Only a chat model can take up a conversation, and no outside agent can take up another's steps."""
        from stepscope.suite.model_api import api_named

        if table.get("api") not in plugins.installed("apis"):  # a user's class is loaded only to run it
            return True
        return ("chat" if self.traits.steered_by == "message" else "decide") in api_named(
            table["api"]
        ).abilities

    async def _fork(
        self, step_view: StepView, model: str, choice: Choice | None, message: str | None
    ) -> None:
        abandoned = Event()
        fork = partial(self.session.engines.fork, step_view.attempt.id, step_view.n, abandoned)
        begun = asyncio.create_task(asyncio.to_thread(fork, model=model, choice=choice, message=message))
        if not await self.ask(WaitDialog("FORK", "Getting the new run ready…", begun.done)):
            abandoned.set()
        try:
            if run_id := await begun:
                self.session.navigator.open_run(run_id)
        except REFUSALS as error:
            self.screen.say(f"No fork was made: {error}", "error")
