"""Where the user is in a run: which attempts are listed, which is shown, and whether the screen follows."""

import time
from collections.abc import Callable, Sequence

from stepscope import events as ev
from stepscope.fold import Summary
from stepscope.store.reader import Store
from stepscope_tui.monitor.state import sifting
from stepscope_tui.monitor.state.feed import Feed
from stepscope_tui.monitor.state.moment import Moment
from stepscope_tui.monitor.state.player import Player
from stepscope_tui.monitor.state.reel import Reel

LINGER_SECONDS = 1.5
"""How long an outcome stays on screen before following moves on."""


class Watch(Player):
    def __init__(
        self,
        store: Store,
        run_id: str | None = None,
        replayed: Sequence[str] = (),
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        """Opens on step 1 of the first of `replayed`, or else follows the run."""
        super().__init__(now)
        self.store = store
        first = Reel(store, replayed[0]) if replayed else None
        self.feed = Feed(store, store.run(first.run_id if first else run_id))
        self.was_live = self.feed.run.live
        self.following = not replayed
        self.attempts: list[Summary] = []
        """Those that pass the filter and the search, in the chosen order."""
        self.unstarted: list[ev.Planned] = []
        self.query, self.order = "", "start"
        self.sought = ""
        self.found: dict[str, list[int]] = {}
        """The steps that hold the text sought, by attempt."""
        self.picked: list[str] = []
        """For a comparison."""
        self.bookmarks = store.bookmarks(self.feed.run.id)
        self._positions: dict[str, int | None] = {}
        self._ended_since: float | None = None
        self._told = 0
        if first:
            self.reels, self.position = [first], 1
        self.relist()
        self.poll()

    @property
    def moment(self) -> Moment | None:
        return self.moments[0] if self.reels else None

    @property
    def selected(self) -> Summary | None:
        """As it is now, wherever playback may be."""
        return self.reels[0].view.summary if self.reels else None

    @property
    def index(self) -> int:
        """Of the selected attempt in `attempts`, or -1."""
        return self._indexes.get(self.reels[0].id, -1) if self.reels else -1

    def running(self, attempt: Summary) -> bool:
        return attempt.ended_at is None and self.feed.run.live

    def poll(self) -> bool:
        """Catch up with the store and the clock, and say whether anything changed."""
        before, moving = self.feed.run, self.playing and not self.still
        changed = bool(self.feed.update(self.store.run(before.id))) or before != self.feed.run
        self.was_live |= self.feed.run.live
        if changed:
            for reel in self.reels:
                reel.catch_up()
            self.relist()
        self.advance()
        if self.following:
            self._follow()
        return changed or moving

    def notices(self) -> list[str]:
        """Those not returned before."""
        events = self.store.run_events(self.feed.run.id, ev.Noticed)
        notices = list(dict.fromkeys(event.text for event in events if isinstance(event, ev.Noticed)))
        fresh, self._told = notices[self._told :], len(notices)
        return fresh

    def select(self, attempt_id: str) -> None:
        if self.reels and self.reels[0].id == attempt_id:
            return
        self._leave()
        self.reels, self._ended_since = [Reel(self.store, attempt_id)], None
        self.position = self._positions.get(attempt_id)
        self._annotate()

    def reveal(self, attempt_id: str) -> None:
        """Select it, lifting a filter or search that hides it."""
        if attempt_id not in self._indexes:
            self.query, self.sought, self.found = "", "", {}
            self.relist()
        self.select(attempt_id)

    def select_index(self, index: int) -> None:
        if self.attempts:
            self.select(self.attempts[max(0, min(index, len(self.attempts) - 1))].id)

    def follow(self) -> None:
        self.following = True
        self.go_live()

    def relist(self) -> None:
        """After a change of the attempts, the filter, the search, the order or the bookmarks."""
        live = self.feed.run.live
        listed = [
            attempt
            for attempt in self.feed.attempts.values()
            if (not self.sought or attempt.id in self.found)
            and (not self.query or sifting.matches(self.query, sifting.attempt_fields(attempt, live)))
        ]
        self.attempts = sorted(listed, key=sifting.ATTEMPT_ORDERS[self.order])
        self._indexes = {attempt.id: index for index, attempt in enumerate(self.attempts)}
        self.unstarted = [] if self.query or self.sought else self.feed.unstarted()
        self._annotate()

    def _annotate(self) -> None:
        for reel in self.reels:
            reel.live, reel.found = self.feed.run.live, frozenset(self.found.get(reel.id, ()))
            reel.notes = {
                n: note for (attempt_id, n), note in self.bookmarks.items() if attempt_id == reel.id
            }

    def _leave(self) -> None:
        if self.reels:
            self._positions[self.reels[0].id] = self.position if self.playhead is None else self.n or None
        self.playhead, self.playing = None, False

    def _follow(self) -> None:
        shown = self.selected
        running = [attempt for attempt in self.attempts if self.running(attempt)]
        if shown is None:
            if first := running or self.attempts:
                self.select(first[0].id)
        elif not shown.held and (held := [attempt for attempt in running if attempt.held]):
            self._turn_to(held[0])
        elif not self.running(shown):
            if self._ended_since is None:
                self._ended_since = self._now()
            if running and self._now() - self._ended_since >= LINGER_SECONDS:
                # One with something to show, of another kind for variety, and with most of its steps ahead.
                self._turn_to(
                    max(running, key=lambda it: (it.steps > 0, it.kind != shown.kind, it.started_at))
                )

    def _turn_to(self, attempt: Summary) -> None:
        self.select(attempt.id)
        self.go_live()
