"""This module holds the state of a comparison of attempts."""

import time
from collections.abc import Callable, Sequence

from stepscope.errors import BadInput
from stepscope.kinds.registry import traits_of
from stepscope.log.fold import AttemptView
from stepscope.store.attempt_names import MAX_COMPARED
from stepscope.store.reader import StoreReader
from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline
from stepscope_tui.monitor.state.playback import Playback

MAX_COUNT = MAX_COMPARED


class Comparison(Playback):
    """`Comparison` plays back several attempts side by side, from any runs of one store."""

    def __init__(
        self,
        store: StoreReader,
        attempt_ids: Sequence[str],
        now: Callable[[], float] = time.monotonic,
        read: Sequence[AttemptTimeline] = (),
    ) -> None:
        """Those among `read` are not read again."""
        if len(attempt_ids) > MAX_COUNT:
            raise BadInput(f"at most {MAX_COUNT} attempts fit side by side, and these are {len(attempt_ids)}")
        super().__init__(now)
        self._store = store
        known = {timeline.id: timeline for timeline in read}
        self.timelines = [
            known.get(attempt_id) or AttemptTimeline(store, attempt_id) for attempt_id in attempt_ids
        ]
        self.position = 1
        self.poll()

    def poll(self) -> None:
        for timeline in self.timelines:
            if timeline.view.summary.ended_at is None:
                timeline.live = self._store.run(timeline.run_id).live
                timeline.catch_up()
        self.advance()

    @property
    def first_difference(self) -> int | None:
        """Return the first step whose decisions differ. An attempt that has ended differs from one that goes
        on.
        """
        for index in range(max(len(timeline.view.steps) for timeline in self.timelines)):
            made = [_decision(timeline.view, index) for timeline in self.timelines]
            if any(
                each is None and timeline.running for each, timeline in zip(made, self.timelines, strict=True)
            ):
                return None
            if any(each != made[0] for each in made):
                return index + 1
        return None


def _decision(view: AttemptView, index: int) -> tuple[str | None, ...] | None:
    """Return what was done in a step. How a coding agent worded it is not a difference."""
    decided = view.steps[index].decided if index < len(view.steps) else None
    if decided is None:
        return None
    words = None if traits_of(view.summary.kind).changes_code else decided.text
    return decided.operation, decided.target, decided.target_key, words
