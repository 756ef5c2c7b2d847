"""One run's attempts and totals, kept up to date from the store."""

import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from stepscope import events as ev
from stepscope.fold import Summary
from stepscope.outcomes import Outcome
from stepscope.store.reader import Run, Store

Place = tuple[str, str, str, int]


def place(entry: Summary | ev.Planned) -> Place:
    return entry.task, entry.model, entry.setup, entry.repeat


@dataclass(frozen=True)
class Totals:
    outcomes: Counter[Outcome | None]
    """Of each place's latest attempt, once it has ended; a resumed run never counts a place twice."""
    known_cost_usd: float
    unknown_costs: int


class Feed:
    def __init__(self, store: Store, run: Run) -> None:
        self._store = store
        self._cursor = 0
        self._latest: dict[Place, str] = {}
        self.run = run
        self.attempts: dict[str, Summary] = {}
        """By id, in starting order."""
        self.totals = Totals(Counter(), 0, 0)
        self.update(run)

    def update(self, run: Run) -> list[Summary]:
        """Catch up and return the attempts that changed. `run` is read first, so an ended one is whole."""
        self.run = run
        changed, self._cursor = self._store.changed_attempts(run.id, self._cursor)
        for attempt in changed:
            if attempt.id not in self.attempts:
                self._latest[place(attempt)] = attempt.id
            self.attempts[attempt.id] = attempt
        if changed:
            latest = (self.attempts[attempt_id] for attempt_id in self._latest.values())
            self.totals = Totals(
                Counter(attempt.outcome for attempt in latest if attempt.ended_at is not None),
                sum(attempt.known_cost_usd for attempt in self.attempts.values()),
                sum(attempt.unknown_costs for attempt in self.attempts.values()),
            )
        return changed

    @cached_property
    def plan(self) -> list[ev.Planned]:
        return self._store.plan(self.run.id)

    def unstarted(self) -> list[ev.Planned]:
        return [planned for planned in self.plan if place(planned) not in self._latest]

    @property
    def seconds(self) -> float:
        """Since the run started. A dead engine's clock stops at the last that was heard of it."""
        run = self.run
        if run.live:
            return time.time() - run.started_at
        heard = (each.ended_at or each.started_at + each.seconds for each in self.attempts.values())
        return (run.ended_at or max(heard, default=run.started_at)) - run.started_at
