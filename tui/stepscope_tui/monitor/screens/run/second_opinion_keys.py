"""The key that shows a second model's bars beside the stored ones."""

import asyncio

from textual import work

from stepscope.analysis.second_opinion.opinion import Opinion
from stepscope_tui.monitor.screens.base import REFUSALS
from stepscope_tui.monitor.screens.run.layout import RunLayout
from stepscope_tui.monitor.screens.run.model_picker import model_picker
from stepscope_tui.monitor.second_opinion_worker import SecondOpinionWorker
from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline


class SecondOpinionKeys(RunLayout):
    _consultant: SecondOpinionWorker | None = None
    _asking: SecondOpinionWorker | None = None
    """One step is asked at a time, so that holding a key down does not pay for every step passed."""

    @property
    def can_ask(self) -> bool:
        return self._consultant is not None or self._has_question

    @property
    def _has_question(self) -> bool:
        step = self.moment.step if self.has_attempt else None
        return bool(step and (step.observed or step.posed))

    @work
    async def action_ask(self) -> None:
        if self._consultant:
            self._dismiss()
            self.draw()
            return
        self.action_go_to(self.moment.n)
        attempt, watch = self.moment.attempt, self.run_watch
        models = watch.store.suite(attempt.run_id).get("models", {})
        others = [
            name for name in dict.fromkeys([*models, "local"]) if name not in (attempt.model, "local-helper")
        ]
        note = "Each step that you stop on is put to it, at its price. Another can be typed."
        picker = model_picker("A SECOND MODEL", note, [*others, attempt.model], attempt.model)
        if model := await self.app.push_screen_wait(picker):
            self._consultant = SecondOpinionWorker(watch.store.path, attempt.run_id, model)
            self.draw()

    def draw_attempt(self) -> None:
        watch, consultant = self.run_watch, self._consultant
        # Only where the user has stopped: following and playback would spend without end.
        stopped = watch.playhead is None and not watch.following
        if consultant and self._asking is not consultant and stopped and self._has_question:
            reel, moment = watch.reels[0], self.moment
            if moment.opinion is None and (watch.position is not None or not moment.running):
                reel.opinions[moment.n], self._asking = Opinion(model=consultant.model), consultant
                self._ask(consultant, reel, moment.n)
        super().draw_attempt()

    def on_unmount(self) -> None:
        self._dismiss()

    @work
    async def _ask(self, consultant: SecondOpinionWorker, reel: AttemptTimeline, n: int) -> None:
        opinions = reel.opinions
        try:
            opinions[n] = await asyncio.wrap_future(consultant.ask(reel.view, n))
        except Exception as error:  # a plug-in's model may raise anything, and must not end the monitor
            if consultant is self._consultant:
                cause = error if isinstance(error, REFUSALS) else repr(error)
                self.say(f"{consultant.model} cannot be asked: {cause}", "error")
                self._dismiss()
        if self._asking is consultant:
            self._asking = None
        self.draw()

    def _dismiss(self) -> None:
        if self._consultant:
            self._consultant.close()
        self._consultant = None
        self.run_watch.forget_opinions()
