"""This module chooses which of a broker's runs a watcher follows."""

import time

from stepscope.errors import BadInput
from stepscope.store.reader import StoredRun, StoreReader
from stepscope_adapters.mqtt.messages import Status

LOOK_SECONDS = 2.5
"""By then every engine that is alive has repeated its status."""
_MAX_RUNS = 10_000


class RunSelector:
    """`RunSelector` collects the engines' statuses during one connection, and chooses a run from them."""

    def __init__(self, store: StoreReader, wanted: str | None) -> None:
        self._store, self._wanted = store, wanted
        self._began = time.monotonic()
        self._statuses: dict[str, Status] = {}
        self._alive: set[str] = set()
        """A retained status may be left from an engine that died while the broker was down."""
        self._found: set[str] = set()
        """The engines that were there before us."""

    def hear(self, status: Status, retained: bool) -> None:
        if status.run_id not in self._statuses and len(self._statuses) >= _MAX_RUNS:
            self._alive.discard(oldest := next(iter(self._statuses)))
            del self._statuses[oldest]
        self._statuses[status.run_id] = status
        if retained and len(self._found) < _MAX_RUNS:
            self._found.add(status.engine_id)
        if not retained:
            self._alive.add(status.run_id)

    @property
    def has_looked(self) -> bool:
        return time.monotonic() - self._began >= LOOK_SECONDS

    def choice(self) -> Status | StoredRun | None:
        """Return a run on the broker, or else the wanted one as it ended in the store. None means wait."""
        fitting = sorted(self._fitting(), key=lambda it: (it.engine == "running", it.since), reverse=True)
        for status in fitting:
            if status.answers and status.run_id in self._alive:
                return status
            if status.answers and not self.has_looked:
                return None
        if self._wanted is None or not self.has_looked:
            return None
        if fitting:
            return fitting[0]
        stored = (run for run in self._store.runs() if self._names(run.id, run.name) and run.ended_at)
        return next(stored, None)

    def others(self) -> str:
        """Name the broker's other runs, for a user who is kept waiting."""
        latest = sorted(self._statuses.values(), key=lambda status: -status.since)[:3]
        states = [f"{it.run_id} ({'running' if it.engine == 'running' else 'over'})" for it in latest]
        return f" It knows of {', '.join(states)}." if states else ""

    def _fitting(self) -> list[Status]:
        statuses = self._statuses.values()
        if self._wanted is None:
            return [it for it in statuses if it.engine == "running" or self._is_worth_showing(it)]
        fitting = [it for it in statuses if self._names(it.run_id, it.name)]
        named = [it for it in fitting if it.name == self._wanted]
        if len(fitting) > 1 and not named:
            ids = ", ".join(it.run_id for it in fitting[:6])
            raise BadInput(f"{self._wanted!r} is the start of several run ids: {ids}")
        return named or fitting

    def _is_worth_showing(self, status: Status) -> bool:
        """Say whether a run that has just ended is worth showing. One that was watched to its end is not."""
        return status.engine == "serving" and (
            status.engine_id not in self._found or self._store.last_seq(status.run_id) < status.last_seq
        )

    def _names(self, run_id: str, name: str | None) -> bool:
        return self._wanted is not None and (name == self._wanted or run_id.startswith(self._wanted))
