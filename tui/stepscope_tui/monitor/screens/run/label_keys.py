"""This module defines the keys that label an attempt or a step."""

from stepscope.store import labels
from stepscope.store.editor import StoreEditor
from stepscope_tui.monitor.screens.input_dialogs import Prompt
from stepscope_tui.monitor.screens.run.key_group import KeyGroup


class LabelKeys(KeyGroup):
    """These keys put a word on the attempt or the step shown, or take off one that is there."""

    @property
    def can_label_step(self) -> bool:
        return self.has_attempt and self.step_view.step is not None

    async def action_label(self) -> None:
        await self._toggle("THE ATTEMPT", None)

    async def action_label_step(self) -> None:
        await self._toggle(f"STEP {self.step_view.n}", self.step_view.n)

    async def _toggle(self, what: str, step: int | None) -> None:
        attempt_id, poller = self.attempt.id, self.state.poller
        self.stop_on_step()
        if not (word := await self.ask(Prompt(f"LABEL {what}", "one word; one that it has is taken off"))):
            return

        def toggle(store: StoreEditor) -> None:
            label = labels.Label(attempt_id, labels.checked(word), step=step)
            if not (removed := labels.remove(store, label)):
                labels.add(store, label)
            self.screen.say(f"Took {label.label} off." if removed else f"Labelled {label.label}.")

        if self.screen.write("The label was not saved", toggle):
            poller.forget_labels()
            self.relist()
