"""This module defines the key that shows a second model's bars beside the stored ones."""

import asyncio

from stepscope.analysis.second_opinion.opinion import Opinion
from stepscope_tui.monitor.screens.base import REFUSALS
from stepscope_tui.monitor.screens.run.key_group import KeyGroup
from stepscope_tui.monitor.screens.run.pickers import model_picker
from stepscope_tui.monitor.second_opinion_worker import SecondOpinionWorker
from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline


class SecondOpinionKeys(KeyGroup):
    """This key picks a second model, which is then asked about each step that the user stops on."""

    _worker: SecondOpinionWorker | None = None
    _busy: SecondOpinionWorker | None = None
    """One step is asked at a time, so that holding a key down does not pay for every step passed."""

    @property
    def can_ask(self) -> bool:
        return self._worker is not None or self._has_question

    @property
    def _has_question(self) -> bool:
        if not self.has_attempt or self.attempt.imported_from:
            return False
        return self.traits.rebuilds_questions and self.step_view.step is not None

    async def action_ask(self) -> None:
        if self._worker:
            self.stop_asking()
            self.screen.draw()
            return
        self.stop_on_step()
        attempt = self.attempt
        models = self.state.store.suite(attempt.run_id).get("models", {})
        others = [
            name for name in dict.fromkeys([*models, "local"]) if name not in (attempt.model, "local-helper")
        ]
        note = "Each step that you stop on is put to it, at its price. Another can be typed."
        picker = model_picker("A SECOND MODEL", note, [*others, attempt.model], attempt.model)
        if model := await self.ask(picker):
            self._worker = SecondOpinionWorker(self.session.db, attempt.run_id, model)
            self.screen.draw()

    def ask_about_step_shown(self) -> None:
        """Ask only where the user has stopped, since following and playback would spend without end."""
        state, worker = self.state, self._worker
        stopped = state.playhead is None and not state.following
        if worker and self._busy is not worker and stopped and self._has_question:
            timeline, step_view = state.timelines[0], self.step_view
            if step_view.opinion is None and (state.position is not None or not step_view.running):
                timeline.opinions[step_view.n], self._busy = Opinion(model=worker.model), worker
                self.screen.run_worker(self._await_opinion(worker, timeline, step_view.n))

    def stop_asking(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None
        self.state.forget_opinions()

    async def _await_opinion(self, worker: SecondOpinionWorker, timeline: AttemptTimeline, n: int) -> None:
        opinions = timeline.opinions
        try:
            opinions[n] = await asyncio.wrap_future(worker.ask(timeline.view, n))
        except Exception as error:  # a plug-in's model may raise anything, and must not end the monitor
            if worker is self._worker:
                cause = error if isinstance(error, REFUSALS) else repr(error)
                self.screen.say(f"{worker.model} cannot be asked: {cause}", "error")
                self.stop_asking()
        if self._busy is worker:
            self._busy = None
        self.screen.draw()
