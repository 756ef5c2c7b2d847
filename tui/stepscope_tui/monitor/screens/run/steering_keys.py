"""The keys that take over an attempt, or go on from one of its steps."""

import asyncio
from collections.abc import Callable
from functools import partial
from threading import Event

from rich.text import Text
from textual import work

from stepscope.attempt.steering import SteeringCommand
from stepscope.log import events as ev
from stepscope.log.fold import AttemptSummary
from stepscope_tui import text
from stepscope_tui.monitor.screens.base import REFUSALS
from stepscope_tui.monitor.screens.dialogs import Confirm, WaitDialog
from stepscope_tui.monitor.screens.input_dialogs import Option, Picker, Prompt
from stepscope_tui.monitor.screens.run.layout import RunLayout
from stepscope_tui.monitor.screens.run.model_picker import model_picker
from stepscope_tui.monitor.state.override_options import offers
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views.decision import offer_row

_STEERABLE = ("browser", "coding")
_ANEW = ev.Choice(operation="")
"""In a fork: leave the step to the model."""


class SteeringKeys(RunLayout):
    @property
    def can_cancel(self) -> bool:
        return self.has_attempt and self.run_watch.running(self._attempt) and not self._attempt.imported_from

    @property
    def can_hold(self) -> bool:
        return self.can_cancel and self._attempt.kind in (*_STEERABLE, "classify")

    @property
    def can_steer(self) -> bool:
        return self.can_cancel and self._attempt.kind in _STEERABLE

    @property
    def has_held(self) -> bool:
        return bool(self.run_watch.poller.held)

    @property
    def can_fork(self) -> bool:
        if not self.has_attempt or self._attempt.imported_from:  # an import has no task to go on with
            return False
        return self.moment.n > 0 and self._attempt.kind in _STEERABLE

    @property
    def _attempt(self) -> AttemptSummary:
        assert self.run_watch.selected
        return self.run_watch.selected

    def action_hold(self) -> None:
        attempt = self._attempt
        if attempt.held or self.run_watch.poller.holding(attempt.id):
            self._send(SteeringCommand(name="release", attempt_id=attempt.id))
        elif self._send(SteeringCommand(name="hold", attempt_id=attempt.id)):
            self._stay()

    def action_hold_all(self) -> None:
        self._send(SteeringCommand(name="release" if self.run_watch.poller.holding() else "hold"))

    def action_allow_step(self) -> None:
        if self._send(SteeringCommand(name="step", attempt_id=self._attempt.id)):
            self._stay()

    def action_next_held(self) -> None:
        ids, shown = [attempt.id for attempt in self.run_watch.poller.held], self._attempt.id
        self.run_watch.reveal(ids[(ids.index(shown) + 1) % len(ids) if shown in ids else 0])
        self._stay()

    @work
    async def action_cancel(self) -> None:
        attempt = self._attempt
        question = f"Cancel {attempt.task}, played by {text.contestant(attempt)}?"
        detail = "It ends as invalid, and the rest of the run goes on."
        if await self.app.push_screen_wait(Confirm("CANCEL", question, detail)):
            self._send(SteeringCommand(name="cancel", attempt_id=attempt.id))

    @work
    async def action_override(self) -> None:
        self._stay()
        attempt = self._attempt
        if attempt.kind == "coding":
            await self._message(attempt)
            return
        ours = not (attempt.held or self.run_watch.poller.holding(attempt.id))
        if ours and not self._send(SteeringCommand(name="hold", attempt_id=attempt.id)):
            return
        commands = await self._override(attempt)
        commands += [SteeringCommand(name="release", attempt_id=attempt.id)] if ours else []
        if commands and self.can_cancel:
            self._send(*commands)

    @work
    async def action_fork(self) -> None:
        self.action_go_to(self.moment.n)
        moment, choice, message = self.moment, None, None
        title = f"FORK {text.one_line(moment.attempt.task, 40)} AT STEP {moment.n}"
        if moment.attempt.kind == "browser":
            choice = await self._choose(moment, title, anew=True)
        else:
            message = await self.app.push_screen_wait(Prompt(title, "a message to the agent, if you like"))
        if (choice is not None or message is not None) and (model := await self._model(moment, title)):
            await self._fork(moment, model, None if choice is _ANEW else choice, message or None)

    def _send(self, *commands: SteeringCommand) -> bool:
        run_id = self.run_watch.poller.run.id
        sent = self.write("The run cannot be steered", lambda store: store.send(run_id, *commands))
        self.poll()
        return sent

    def _stay(self) -> None:
        """On the attempt, at its latest step."""
        self.run_watch.go_live()
        self.moved()

    async def _message(self, attempt: AttemptSummary) -> None:
        hint = "it arrives with the next turn, and makes the attempt assisted"
        message = await self.app.push_screen_wait(Prompt(f"MESSAGE TO {text.contestant(attempt)}", hint))
        if message and not self.can_cancel:
            self.say("The attempt ended before the message was sent.", "warning")
        elif message and self._send(SteeringCommand(name="message", attempt_id=attempt.id, text=message)):
            self.say("The message goes with the agent's next turn.")

    async def _override(self, attempt: AttemptSummary) -> list[SteeringCommand]:
        """`attempt` is kept up to date by polling, which goes on under a dialog."""
        if not attempt.held:
            words = "Holding it at its next decision…"
            waiting = WaitDialog("OVERRIDE", words, lambda: attempt.held or not self.can_cancel)
            if not await self.app.push_screen_wait(waiting):
                return []
        moment = self.moment

        def waits() -> bool:
            return attempt.held and self.can_cancel and self.moment.n == moment.n

        title = f"OVERRIDE STEP {moment.n} OF {text.one_line(attempt.task, 40)}"
        choice = await self._choose(moment, title, while_=waits) if waits() else None
        if not waits():
            self.say("The attempt no longer waits, so nothing was chosen for it.", "warning")
        elif choice:
            return [SteeringCommand(name="override", attempt_id=attempt.id, step=moment.n, choice=choice)]
        return []

    async def _choose(
        self, moment: StepView, title: str, *, anew: bool = False, while_: Callable[[], bool] = lambda: True
    ) -> ev.Choice | None:
        offered = offers(moment, self.run_watch.store.suite(moment.attempt.run_id))
        options = [Option(offer.choice, partial(offer_row, moment, offer)) for offer in offered]
        if anew:
            options.insert(0, Option(_ANEW, lambda _: Text("  Let the model decide again", "text.bold")))
        note = moment.line(moment.view.goal)
        choice = await self.app.push_screen_wait(Picker(title, note, options, while_=while_))
        if choice is None or choice.operation != "TYPE_TEXT":
            return choice
        field = next(offer.element for offer in offered if offer.choice is choice)
        assert field
        title, secret = f"TYPE INTO {moment.line(field.label, 40)}", field.input_type == "password"
        typed = await self.app.push_screen_wait(
            Prompt(title, "empty leaves it to the text helper", secret=secret)
        )
        return None if typed is None else choice.model_copy(update={"text": typed or None})

    async def _model(self, moment: StepView, title: str) -> str | None:
        own = moment.attempt.model
        known = self.run_watch.store.suite(moment.attempt.run_id).get("models", {})
        note = "Which model goes on? Another can be typed, as for --model."
        return await self.app.push_screen_wait(model_picker(title, note, [own, *known], own))

    async def _fork(
        self, moment: StepView, model: str, choice: ev.Choice | None, message: str | None
    ) -> None:
        abandoned = Event()
        fork = partial(self.monitor.engines.fork, moment.attempt.id, moment.n, abandoned)
        begun = asyncio.create_task(asyncio.to_thread(fork, model=model, choice=choice, message=message))
        if not await self.app.push_screen_wait(WaitDialog("FORK", "Getting the new run ready…", begun.done)):
            abandoned.set()
        try:
            if run_id := await begun:
                self.monitor.open_run(run_id)
        except REFUSALS as error:
            self.say(f"No fork was made: {error}", "error")
