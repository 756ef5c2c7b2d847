"""Appends to the log. An event, its blobs and its projections are one transaction."""

import asyncio
import sqlite3
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path

from stepscope.attempt.steering import SteeringCommand
from stepscope.data import Json, sha256
from stepscope.errors import Fault
from stepscope.log import events as ev
from stepscope.log.flags.detector import FlagDetector, RaisedFlag
from stepscope.log.fold import AttemptView
from stepscope.store import flags, projections
from stepscope.store.checkpoint import checkpoint
from stepscope.store.connect import BUSY_SECONDS
from stepscope.store.editor import StoreEditor
from stepscope.store.reader import Logged
from stepscope.suite.api_keys import Keys

_POLL_SECONDS = 0.05
_CHECKPOINT_PAGES = 4000  # Each commit rewrites much the same pages.
_QUICK_SECONDS, _QUICK_EVENTS = 0.01, 64
_IN_LOOP_IN_A_ROW = 100  # Only a write in the thread may checkpoint.
_QUIET_SECONDS = 30
_INSERT_EVENT = "INSERT INTO events (run_id, seq, attempt_id, type, data) VALUES (?, ?, ?, ?, ?)"

Obey = Callable[[SteeringCommand], None]
React = Callable[[RaisedFlag], list[SteeringCommand]]


class Log(StoreEditor):
    """This is a store that events can be appended to, from one thread at a time."""

    def __init__(self, path: Path, keys: Keys | None = None) -> None:
        super().__init__(path, create=True)
        self.db.execute("PRAGMA temp_store = MEMORY")  # an upsert's own journal needs no file
        self._waits = False
        self.may_wait(True)
        self.keys = keys or Keys()
        self._running: dict[str, AttemptView] = {}
        self._detectors: dict[str, FlagDetector] = {}
        self._written: dict[str, Json] = {}
        """The row that each attempt being played has in the table."""
        self._grew_at: OrderedDict[str, float] = OrderedDict()
        """When each open import that is not yet quiet was last added to, the latest last."""

    def may_wait(self, waits: bool) -> None:
        """Say whether a write may wait for another writer, and for the disk in a checkpoint."""
        if waits != self._waits:
            self.db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000 * waits}")
            self.db.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES * waits}")
            self._waits = waits

    def close(self) -> None:
        self.may_wait(True)
        if self.db.total_changes:
            checkpoint(self.db, self.path)
        super().close()

    def append(self, run_id: str, events: Sequence[ev.Event]) -> list[RaisedFlag]:
        """Store all of the events, or none, and return the flags that they raise. Raises `Fault`."""
        with self._transaction():
            keep, first = partial(self._keep, run_id), self.last_seq(run_id) + 1
            logged = (
                Logged(seq, event.type, ev.dump(self.keys.scrub_event(event), keep))
                for seq, event in enumerate(events, first)
            )
            return self._append(run_id, logged)

    def copy(self, run_id: str, logged: Sequence[Logged], blobs: Iterable[bytes]) -> None:
        """Go on with another store's run, byte for byte. `blobs` are all that these events name.

        Stores all or none. Raises `Fault`, or what reading and folding a malformed event raises.
        """
        with self._transaction():
            first = self.last_seq(run_id) + 1
            if [entry.seq for entry in logged] != list(range(first, first + len(logged))):
                raise Fault(f"run {run_id} must go on with event {first}, without gaps")
            for data in blobs:
                self._keep(run_id, data)
            self._append(run_id, logged)
        if logged and logged[-1].type == ev.RunEnded.type:  # A mirror stays open after its run has ended.
            checkpoint(self.db, self.path)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        connection = self.db
        began = False
        try:
            # The transaction is immediate, since a deferred one that reads first fails at once beside another
            # writer.
            connection.execute("BEGIN IMMEDIATE")
            began = True
            with connection:
                yield
        except BaseException as error:
            if began:
                self._running.clear()  # They hold events that were rolled back.
                self._detectors.clear()
                self._written.clear()
            if isinstance(error, sqlite3.Error):
                raise Fault(f"{self.path}: cannot write to the store: {error}") from error
            raise

    def _append(self, run_id: str, logged: Iterable[Logged]) -> list[RaisedFlag]:
        connection = self.db
        attempts: dict[str, int] = {}
        steps: dict[tuple[str, int], None] = {}
        for seq, name, data in logged:
            # Project what a reader will see: hashes for blobs, and no keys.
            event = ev.parse(name, data)
            attempt_id = None
            if isinstance(event, ev.AttemptEvent):
                attempt_id = event.attempt_id
                self._fold(run_id, event)
                self._detect(run_id, event)
                attempts[attempt_id] = seq
                for n in self._running[attempt_id].steps_changed_by(event):
                    steps[attempt_id, n] = None
            elif isinstance(event, ev.RunStarted):
                projections.insert(connection, "runs", projections.run_changes(run_id, event))
            elif changes := projections.run_changes(run_id, event):
                projections.update(connection, "runs", run_id, changes)
            connection.execute(_INSERT_EVENT, (run_id, seq, attempt_id, event.type, data))

        for attempt_id, n in steps:
            step = self._running[attempt_id].step(n)
            if step.counts:
                projections.insert(
                    connection, "steps", projections.step_row(attempt_id, step), "attempt_id, n"
                )
        raised = []
        for attempt_id, last_seq in attempts.items():
            if detector := self._detectors.get(attempt_id):
                raised += flags.write(connection, detector)
            self._running[attempt_id].forget()
            summary = self._running[attempt_id].summary
            row = projections.attempt_row(summary, last_seq)
            projections.write_attempt(connection, row, self._written.pop(attempt_id, None))
            if summary.ended_at is not None:
                del self._running[attempt_id]
                self._detectors.pop(attempt_id, None)
            elif summary.imported_from:
                self._grew_at[attempt_id] = time.monotonic()
                self._grew_at.move_to_end(attempt_id)
            else:
                self._written[attempt_id] = row
        self._forget_quiet_imports()
        return raised

    def _forget_quiet_imports(self) -> None:
        """A followed attempt stays open long after its last step, and there may be thousands of them."""
        while self._grew_at and time.monotonic() - next(iter(self._grew_at.values())) > _QUIET_SECONDS:
            if view := self._running.get(self._grew_at.popitem(last=False)[0]):
                view.forget(remembered=1)

    def _detect(self, run_id: str, event: ev.AttemptEvent) -> None:
        attempt_id = event.attempt_id
        if isinstance(event, ev.AttemptStarted):
            self._detectors[attempt_id] = flags.new_detector(self.db, event)
        elif detector := self._detectors.get(attempt_id) or flags.replayed(self.db, run_id, attempt_id):
            self._detectors[attempt_id] = detector
            detector.see(event)

    def _fold(self, run_id: str, event: ev.AttemptEvent) -> None:
        attempt_id = event.attempt_id
        view = self._running.get(attempt_id)
        unfolded = view is None or 0 < event.step <= view.forgotten
        if unfolded and self.has_attempt(attempt_id):
            view = self._running[attempt_id] = self.view(attempt_id)
        if isinstance(event, ev.AttemptStarted):
            if view:
                raise Fault(f"attempt {attempt_id} has already started")
            self._running[attempt_id] = AttemptView(run_id, event)
        elif view and (
            isinstance(event, ev.UnknownEvent) or (view.imported and isinstance(event, ev.Imported))
        ):
            view.apply(event)  # These may come after the end: from a newer version, or a file that has grown.
        elif view is None or (view.summary.ended_at is not None) != isinstance(event, ev.Regraded):
            raise Fault(f"attempt {attempt_id} is not running, so it takes no {event.type} event")
        else:
            view.apply(event)
            if isinstance(event, ev.HookVerdict):
                projections.insert(self.db, "verdicts", projections.verdict_row(event))

    def _keep(self, run_id: str, data: bytes) -> str:
        name = sha256(data)
        self.db.execute("INSERT OR IGNORE INTO blobs (sha256, data) VALUES (?, ?)", [name, data])
        self.db.execute("INSERT OR IGNORE INTO blob_uses (sha256, run_id) VALUES (?, ?)", [name, run_id])
        return name


class Writer:
    """This is a run's one writer. Whatever is queued goes in one transaction.

    A small one is written in the event loop, since the way to a thread and back takes nearly as long as the
    write. All else goes to the thread, and so does everything while the store is busy or slow.
    """

    def __init__(self, run_id: str, log: Log, thread: ThreadPoolExecutor, obey: Obey, react: React) -> None:
        self._run_id, self._log, self._thread, self._obey, self._react = run_id, log, thread, obey, react
        self._queued: list[ev.Event] = []
        self._raised: list[RaisedFlag] = []
        self._waiting: list[asyncio.Future[None]] = []
        self._wake = asyncio.Event()
        self._closing = False
        self._last_command = self._in_loop = 0
        self._quick = True
        self._fault: Fault | None = None

    @classmethod
    @asynccontextmanager
    async def open(
        cls, path: Path, run_id: str, keys: Keys, obey: Obey, react: React
    ) -> AsyncIterator["Writer"]:
        """`obey` gets what monitors ask of the run, and a stop if the store cannot be written.

        `react` gives the commands for a new flag, which are obeyed before the attempt's next commit returns.
        """
        loop = asyncio.get_running_loop()
        with ThreadPoolExecutor(1, "store") as thread:
            log = await loop.run_in_executor(thread, Log, path, keys)
            writer = cls(run_id, log, thread, obey, react)
            writing = asyncio.create_task(writer._write_until_closed())
            try:
                yield writer
            finally:
                writer._closing = True
                writer._wake.set()
                await writing
                await loop.run_in_executor(thread, log.close)

    def emit(self, event: ev.Event) -> None:
        """It is stored with the next commit, or within a twentieth of a second."""
        if self._fault is None:
            self._queued.append(event)

    async def commit(self, event: ev.Event) -> None:
        """Return once this event and all before it are stored, and commands so far obeyed. Raises `Fault`."""
        if self._fault is None:
            stored: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            self._waiting.append(stored)
            self._queued.append(event)
            self._wake.set()
            await stored
        if self._fault:
            raise self._fault

    async def _write_until_closed(self) -> None:
        loop = asyncio.get_running_loop()
        while self._fault is None and (self._queued or not self._closing):
            timer = loop.call_later(_POLL_SECONDS, self._wake.set)
            await self._wake.wait()
            timer.cancel()
            self._wake.clear()
            batch, waiting, self._queued, self._waiting = self._queued, self._waiting, [], []
            try:
                commands = await self._store(batch)
            except Exception as error:
                self._fault = (
                    error if isinstance(error, Fault) else Fault(f"cannot store an event: {error!r}")
                )
                commands = [SteeringCommand(name="stop")]
                waiting += self._waiting
            for command in commands:
                self._obey(command)
            for stored in waiting:
                if not stored.done():
                    stored.set_result(None)

    async def _store(self, batch: list[ev.Event]) -> list[SteeringCommand]:
        if self._quick and 0 < len(batch) <= _QUICK_EVENTS and self._in_loop < _IN_LOOP_IN_A_ROW:
            self._in_loop += 1
            # The thread tries what is left, and reports a fault that lasts.
            with suppress(Fault, sqlite3.OperationalError):
                return self._write(batch, waits=False)
        if batch:
            self._in_loop = 0
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._write, batch)

    def _write(self, batch: list[ev.Event], *, waits: bool = True) -> list[SteeringCommand]:
        """The batch is emptied once it is stored."""
        self._log.may_wait(waits)
        if batch:
            began = time.monotonic()
            self._raised += self._log.append(self._run_id, batch)
            self._quick = time.monotonic() - began < _QUICK_SECONDS
            batch.clear()
        commands = self._log.commands(self._run_id, self._last_command)
        self._last_command = max(commands, default=self._last_command)
        raised, self._raised = self._raised, []
        return [*commands.values(), *(command for flag in raised for command in self._react(flag))]
