"""This module defines the keys that take over a live attempt."""

from stepscope.attempt.steering import SteeringCommand
from stepscope.log.summary import AttemptSummary
from stepscope_tui import text
from stepscope_tui.monitor.screens.dialogs import Confirm, WaitDialog
from stepscope_tui.monitor.screens.input_dialogs import Prompt
from stepscope_tui.monitor.screens.run.key_group import KeyGroup
from stepscope_tui.monitor.screens.run.pickers import pick_choice


class SteeringKeys(KeyGroup):
    """These keys hold, step, override and cancel attempts, by commands that go through the store."""

    @property
    def can_cancel(self) -> bool:
        return self.has_attempt and self.state.running(self.attempt) and not self.attempt.imported_from

    @property
    def can_hold(self) -> bool:
        return self.can_cancel and self.traits.holdable

    @property
    def can_steer(self) -> bool:
        return self.can_cancel and self.traits.steered_by is not None

    @property
    def has_held(self) -> bool:
        return bool(self.state.poller.held)

    def action_hold(self) -> None:
        attempt = self.attempt
        if attempt.held or self.state.poller.holding(attempt.id):
            self._send(SteeringCommand(name="release", attempt_id=attempt.id))
        elif self._send(SteeringCommand(name="hold", attempt_id=attempt.id)):
            self._stay()

    def action_hold_all(self) -> None:
        self._send(SteeringCommand(name="release" if self.state.poller.holding() else "hold"))

    def action_allow_step(self) -> None:
        if self._send(SteeringCommand(name="step", attempt_id=self.attempt.id)):
            self._stay()

    def action_next_held(self) -> None:
        ids, shown = [attempt.id for attempt in self.state.poller.held], self.attempt.id
        self.state.reveal(ids[(ids.index(shown) + 1) % len(ids) if shown in ids else 0])
        self._stay()

    async def action_cancel(self) -> None:
        attempt = self.attempt
        played = f"{attempt.task}, played by " if self.traits.graded else ""
        question = f"Cancel {played}{text.contestant(attempt)}?"
        detail = "It ends as invalid" + ", and the rest of the run goes on" * (
            self.state.poller.run.planned > 1
        )
        if await self.ask(Confirm("CANCEL", question, f"{detail}.")):
            self._send(SteeringCommand(name="cancel", attempt_id=attempt.id))

    async def action_override(self) -> None:
        self._stay()
        attempt = self.attempt
        if self.traits.steered_by == "message":
            await self._message(attempt)
            return
        if self.step_view.view.is_outside_agent:
            self.screen.say("An outside agent can be held, but takes no other choice.", "warning")
            return
        ours = not (attempt.held or self.state.poller.holding(attempt.id))
        if ours and not self._send(SteeringCommand(name="hold", attempt_id=attempt.id)):
            return
        commands = await self._override(attempt)
        commands += [SteeringCommand(name="release", attempt_id=attempt.id)] if ours else []
        if commands and self.can_cancel:
            self._send(*commands)

    def _send(self, *commands: SteeringCommand) -> bool:
        run_id = self.state.poller.run.id
        sent = self.screen.write("The run cannot be steered", lambda store: store.send(run_id, *commands))
        self.screen.poll()
        return sent

    def _stay(self) -> None:
        """Stay on the attempt, at its latest step."""
        self.state.go_live()
        self.screen.moved()

    async def _message(self, attempt: AttemptSummary) -> None:
        hint = "it arrives with the next turn, and makes the attempt assisted"
        message = await self.ask(Prompt(f"MESSAGE TO {text.contestant(attempt)}", hint))
        if message and not self.can_cancel:
            self.screen.say("The attempt ended before the message was sent.", "warning")
        elif message and self._send(SteeringCommand(name="message", attempt_id=attempt.id, text=message)):
            self.screen.say("The message goes with the agent's next turn.")

    async def _override(self, attempt: AttemptSummary) -> list[SteeringCommand]:
        """`attempt` is kept up to date by polling, which goes on under a dialog."""
        if not attempt.held:
            words = "Holding it at its next decision…"
            waiting = WaitDialog("OVERRIDE", words, lambda: attempt.held or not self.can_cancel)
            if not await self.ask(waiting):
                return []
        step_view = self.step_view

        def waits() -> bool:
            return attempt.held and self.can_cancel and self.step_view.n == step_view.n

        title = f"OVERRIDE STEP {step_view.n} OF {text.one_line(attempt.task, 40)}"
        suite = self.state.store.suite(attempt.run_id)
        choice = (
            await pick_choice(self.screen.app, step_view, suite, title, while_=waits) if waits() else None
        )
        if not waits():
            self.screen.say("The attempt no longer waits, so nothing was chosen for it.", "warning")
        elif choice:
            return [SteeringCommand(name="override", attempt_id=attempt.id, step=step_view.n, choice=choice)]
        return []
