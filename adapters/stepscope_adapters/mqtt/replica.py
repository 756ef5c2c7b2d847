"""Puts what arrives into the watcher's store: in order, once, and only when it has been verified."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path

from stepscope.data import Blob, sha256
from stepscope.errors import Fault
from stepscope.log import events as ev
from stepscope.store import queries
from stepscope.store.errors import StoreUnavailable
from stepscope.store.locks import RunLock
from stepscope.store.reader import Logged
from stepscope.store.verify import blobs_in
from stepscope.store.writer import Log
from stepscope_adapters.mqtt.messages import HASH, Events, LogEntry, Part, Want, whole_event

_MAX_PENDING = 1000
_MAX_BLOB = 1_000_000_000  # SQLite's own limit


@dataclass
class _Pending:
    entry: LogEntry
    logged: Logged | None = None
    """None for a large event that is still being fetched."""
    blobs: list[str] = field(default_factory=list)


class Replica:
    """Holds the run's lock in the watcher's store, so that the run reads as live and has one writer.

    What is wrong raises ValueError, and leaves the copy ready to go on.
    """

    def __init__(self, db: Path, run_id: str) -> None:
        with ExitStack() as stack:
            self._log = stack.enter_context(Log(db))
            stack.callback(RunLock.take(db, run_id).close)
            self._log.clear_commands(run_id)  # they were meant for an earlier engine
            self.close = stack.pop_all().close
        self._run_id = run_id
        self.have = self._log.last_seq(run_id)
        self.taken = 0
        """How many events and parts were of use."""
        self._pending: deque[_Pending] = deque()
        self._fetching: dict[str, bytearray] = {}
        self._fetched: dict[str, bytes] = {}

    @property
    def heard(self) -> int:
        """Return the number of the last event that is stored or waits for its blobs."""
        return self.have + len(self._pending)

    @property
    def has_room(self) -> bool:
        return len(self._pending) <= _MAX_PENDING // 2

    def wants(self, most: int) -> list[Want]:
        """List what is missing in the log's order, so that little is held before it can be stored."""
        wants: dict[str, Want] = {}
        for pending in self._pending:
            seq = None if pending.logged else pending.entry.seq
            for name in pending.blobs if pending.logged else [pending.entry.sha256]:
                if name in self._fetching:
                    wants[name] = Want(sha256=name, offset=len(self._fetching[name]), seq=seq)
            if len(wants) >= most:
                break
        return list(islice(wants.values(), most))

    def take_events(self, events: Events) -> None:
        """Queue new events. Those past a gap are left out, and will be asked for."""
        for entry in events.events:
            logged = None if entry.data is None else Logged(entry.seq, entry.type, entry.data)
            if logged and sha256(whole_event(self._run_id, logged)) != entry.sha256:
                raise ValueError(f"event {entry.seq} does not match its hash")
            if entry.seq == self.heard + 1 and len(self._pending) < _MAX_PENDING:
                pending = _Pending(entry)
                if logged:
                    self._read(pending, logged)
                else:
                    self._fetching[entry.sha256] = bytearray()
                self._pending.append(pending)
                self.taken += 1

    def take_part(self, payload: bytes) -> None:
        header, _, data = payload.partition(b"\n")
        part = Part.decode(header)
        if part.offset + len(data) > part.size or part.size > _MAX_BLOB:
            raise ValueError("a part is too large")
        content = self._fetching.get(part.sha256)
        if content is None or len(content) != part.offset:
            return
        content += data
        self.taken += 1
        if len(content) == part.size:
            try:
                self._complete(part.sha256, bytes(self._fetching.pop(part.sha256)))
            except ValueError:
                self._start_over()
                raise

    def store(self) -> None:
        """Store the events that have all their blobs. Raises `Fault` if the store cannot be written."""
        ready = list(takewhile(self._is_ready, self._pending))
        try:
            if ready:
                self._append(ready)
        except ValueError:
            try:
                for pending in ready:  # keep those before the wrong one
                    self._append([pending])
            finally:
                self._start_over()

    def _is_ready(self, pending: _Pending) -> bool:
        return pending.logged is not None and not any(name in self._fetching for name in pending.blobs)

    def _append(self, ready: list[_Pending]) -> None:
        names = {name: None for pending in ready for name in pending.blobs}
        logged = [pending.logged for pending in ready if pending.logged]
        try:
            self._log.copy(self._run_id, logged, self._contents(list(names)))
        except Exception as error:  # an event that cannot be folded may raise anything
            if isinstance(error, Fault) and isinstance(error.__cause__, StoreUnavailable):
                raise
            raise ValueError(f"event {logged[0].seq} cannot be stored: {error}") from error
        for name in names:
            self._fetched.pop(name, None)
        for _ in ready:
            self._pending.popleft()
        self.have += len(ready)

    def _contents(self, names: list[str]) -> Iterator[bytes]:
        for name in names:
            yield self._fetched[name] if name in self._fetched else self._log.read(Blob(sha256=name))

    def _complete(self, name: str, content: bytes) -> None:
        if sha256(content) != name:
            raise ValueError(f"blob {name} does not match its hash")
        large = next((it for it in self._pending if not it.logged and it.entry.sha256 == name), None)
        if large is None:
            self._fetched[name] = content
            return
        place = whole_event(self._run_id, Logged(large.entry.seq, large.entry.type, ""))
        if not content.startswith(place):
            raise ValueError(f"event {large.entry.seq} is another event")
        self._read(large, Logged(large.entry.seq, large.entry.type, content[len(place) :].decode()))

    def _read(self, pending: _Pending, logged: Logged) -> None:
        try:
            event = ev.parse(logged.type, logged.data)
        except ValueError as error:
            raise ValueError(f"event {logged.seq} cannot be read; is the engine a newer version?") from error
        names = [blob.sha256 for blob in blobs_in(event)]
        foreign = isinstance(event, ev.AttemptEvent) and queries.is_in_other_run(
            self._log, event.attempt_id, self._run_id
        )
        hashes = all(isinstance(name, str) and re.fullmatch(HASH, name) for name in names)
        if foreign or not hashes or isinstance(event, ev.RunStarted) != (logged.seq == 1):
            raise ValueError(f"event {logged.seq} does not belong in this run")
        pending.logged, pending.blobs = logged, names
        for name in names:
            if name not in self._fetched and not queries.has_blob(self._log, name):
                self._fetching.setdefault(name, bytearray())

    def _start_over(self) -> None:
        """The fault may lie in any event that waits, so all are fetched again."""
        self._pending.clear()
        self._fetching.clear()
        self._fetched.clear()
