"""Where the user is in a run: which attempt, which step, and whether the screen follows the action."""

import time
from collections.abc import Callable, Sequence

from stepscope import events as ev
from stepscope.fold import Summary
from stepscope.store.reader import Follower, Store
from stepscope_tui.monitor.state.feed import Feed
from stepscope_tui.monitor.state.moment import Moment, steps_to_show

LINGER_SECONDS = 1.5
"""How long an outcome stays on screen before following moves on."""


class Watch:
    def __init__(
        self,
        store: Store,
        run_id: str | None = None,
        replayed: Sequence[str] = (),
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store, self._now = store, now
        replayed = list(dict.fromkeys(replayed))
        run_ids = [store.view(attempt_id).summary.run_id for attempt_id in replayed] or [store.run(run_id).id]
        self._feeds = [Feed(store, store.run(each)) for each in dict.fromkeys(run_ids)]
        self._only = replayed if len(replayed) > 1 else []
        self._positions = dict.fromkeys(replayed, 1)
        """An attempt that is not in here shows its latest step."""
        self._follower: Follower | None = None
        self._ended_since: float | None = None
        self._told = 0
        self._indexes: dict[str, int] = {}
        self.attempts: list[Summary] = []
        self.unstarted: list[ev.Planned] = []
        self.moment: Moment | None = None
        self.following = not replayed
        self.was_live = self.feed.run.live
        self._list()
        if replayed:
            self.select(replayed[0])
        self.poll()

    @property
    def feed(self) -> Feed:
        """Of the selected attempt's run; replayed attempts may come from several."""
        return self._feed_of(self.moment.attempt) if self.moment else self._feeds[0]

    @property
    def listed(self) -> Sequence[Summary | ev.Planned]:
        """Everything that the list will ever hold, so that its columns need not move."""
        return self.attempts if self._only else self.feed.plan

    @property
    def index(self) -> int:
        """Of the selected attempt in `attempts`."""
        return self._indexes[self.moment.attempt.id] if self.moment else 0

    def running(self, attempt: Summary) -> bool:
        return attempt.ended_at is None and self._feed_of(attempt).run.live

    def poll(self) -> bool:
        """Catch up with the store, and say whether anything changed."""
        before = [feed.run for feed in self._feeds]
        changed = [attempt for feed in self._feeds for attempt in feed.update(self._store.run(feed.run.id))]
        turned = before != [feed.run for feed in self._feeds]
        self.was_live |= self.feed.run.live
        if changed:
            self._list()
        if self._follower and (self._follower.catch_up() or turned):
            self._look()
        if self.following:
            self._follow()
        return bool(changed) or turned

    def notices(self) -> list[str]:
        """Those not returned before."""
        events = self._store.run_events(self._feeds[0].run.id)
        notices = list(dict.fromkeys(event.text for event in events if isinstance(event, ev.Noticed)))
        fresh, self._told = notices[self._told :], len(notices)
        return fresh

    def select(self, attempt_id: str) -> None:
        if self.moment is None or self.moment.attempt.id != attempt_id:
            self._follower, self._ended_since = Follower(self._store, attempt_id), None
            self._look()

    def select_index(self, index: int) -> None:
        if self.attempts:
            self.select(self.attempts[max(0, min(index, len(self.attempts) - 1))].id)

    def go_to(self, n: int) -> None:
        if self.moment and self.moment.steps:
            self._positions[self.moment.attempt.id] = max(1, min(n, len(self.moment.steps)))
            self._look()

    def go_live(self) -> None:
        self.following = True
        if self.moment:
            self._positions.pop(self.moment.attempt.id, None)
            self._look()

    def _feed_of(self, attempt: Summary) -> Feed:
        return next(feed for feed in self._feeds if feed.run.id == attempt.run_id)

    def _list(self) -> None:
        known = {key: attempt for feed in self._feeds for key, attempt in feed.attempts.items()}
        self.attempts = [known[key] for key in self._only or known]
        if len(self._indexes) != len(self.attempts) or not self.attempts:
            self._indexes = {attempt.id: index for index, attempt in enumerate(self.attempts)}
            self.unstarted = [] if self._only else self._feeds[0].unstarted()

    def _look(self) -> None:
        assert self._follower
        view = self._follower.view
        running = self.running(view.summary)
        steps = steps_to_show(view, running)
        position = self._positions.get(view.summary.id)
        n = min(position or len(steps), len(steps))
        self.moment = Moment(view, steps, n, running, position is not None, self._store.read)

    def _follow(self) -> None:
        if self.moment and (self.moment.running or not self.feed.run.live):
            return
        running = [attempt for attempt in self.attempts if self.running(attempt)]
        if self.moment is None:
            if first := running or self.attempts:
                self.select(first[0].id)
            return
        if self._ended_since is None:
            self._ended_since = self._now()
        if running and self._now() - self._ended_since >= LINGER_SECONDS:
            # One with something to show, of another kind for variety, and with most of its steps ahead.
            kind = self.moment.attempt.kind
            best = max(running, key=lambda each: (each.steps > 0, each.kind != kind, each.started_at))
            self._positions.pop(best.id, None)
            self.select(best.id)
