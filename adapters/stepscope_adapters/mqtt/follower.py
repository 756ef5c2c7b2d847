"""Keeps the copy of one run level with its engine, and notices when there is no more to come."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from stepscope.data import Data, sha256
from stepscope.errors import BadInput, Fault
from stepscope.store import locks
from stepscope.store.editor import StoreEditor
from stepscope_adapters.mqtt.messages import Ask, CatchUpReply, Events, Order, Receipt, Status, whole_event
from stepscope_adapters.mqtt.remote_commands import CommandForwarder
from stepscope_adapters.mqtt.replica import Replica

PATIENCE_SECONDS = {"offline": 2.0, "lost": 5.0, None: 10.0, "running": 30.0, "serving": 30.0}
"""How long an engine may be silent, by its last word on this connection.

A last will also follows a short break. And a broker that hangs must be noticed before the engine is blamed.
"""
STUCK_SECONDS = 30.0
_ASK_SECONDS = 1.0
_WANT_BYTES = 128
_MAX_WANTS = 128


class Notice(Data):
    """A notice is something that the mirror tells its user."""

    kind: Literal["note", "following", "whole", "lost", "dropped", "fault", "bad_input"]
    text: str = ""
    """The run's id for `following`, and the count for `dropped`."""


class Follower:
    """`Follower` copies one run from its engine, but only while it holds the run's lock.

    If an engine or another watcher holds the lock, that one fills the store.
    """

    def __init__(
        self, store: StoreEditor, status: Status, watcher: str, tell: Callable[[Notice], None]
    ) -> None:
        self._store, self._status, self._watcher, self._tell = store, status, watcher, tell
        self.run_id = status.run_id
        self.ending: Notice | None = None
        """Set while there is nothing more to expect. A resumed run clears it."""
        self._copy: Replica | None = None
        self._forwarding = CommandForwarder(
            store, self.run_id, watcher, lambda text: tell(Notice(kind="note", text=text))
        )
        self._announced = False
        self._last_seq = status.last_seq
        self._asks, self._awaiting, self._ask_due = 0, False, 0.0
        self._asked_with: tuple[int, int] | None = None
        self._seen = (0, 0)
        self._wrongs, self._last_wrong = 0, ""
        self._silent = self._stuck = 0.0
        self._ticked = time.monotonic()
        self._last_word: str | None = status.engine

    def close(self) -> None:
        if self._copy:
            self._copy.close()
        self._copy = None

    def reconnected(self) -> None:
        self._last_word = None
        self._silent = self._stuck = self._ask_due = 0.0
        self._ticked = time.monotonic()

    def hear_status(self, status: Status, *, retained: bool = False) -> None:
        resumed = status.engine_id != self._status.engine_id
        if resumed and not status.answers and self._status.answers and self._last_word:
            return  # this is the late last will of an earlier engine
        if status.answers and not retained and self.ending and (resumed or self.ending.kind == "lost"):
            self.ending = None
            self._tell(Notice(kind="following", text=self.run_id))
        if resumed:
            self.close()
        self._status, self._last_word, self._silent = status, status.engine, 0
        if status.engine != "lost":
            self._last_seq = status.last_seq

    def hear(self, kind: str, payload: bytes, *, direct: bool) -> None:
        """Raises ValueError for a message that is wrong."""
        if kind == "receipt":
            self._forwarding.hear(Receipt.decode(payload))
        elif kind == "answer":
            self._answered(CatchUpReply.decode(payload))
        elif kind == "events":
            events = Events.decode(payload)
            self._with_copy(lambda copy: copy.take_events(events))
            self._last_seq = max(self._last_seq, events.events[-1].seq)
        elif kind == "parts":
            self._with_copy(lambda copy: copy.take_part(payload))
        else:
            raise ValueError(f"unknown topic {kind}")
        if direct and kind in ("events", "parts"):  # the answer is on its way, perhaps slowly
            self._silent, self._ask_due = 0, time.monotonic() + _ASK_SECONDS

    def store(self) -> None:
        """Raises ValueError for an event that is wrong."""
        self._with_copy(Replica.store)

    def tick(self) -> list[Ask | Order]:
        """Return what to send now. Raises `Fault` if the copy makes no progress."""
        # Time counts only while we listen: a laptop that slept knows nothing of the engine.
        passed, self._ticked = min(time.monotonic() - self._ticked, 0.5), time.monotonic()
        if self.ending:
            return []
        self._silent += passed
        have = self._store.last_seq(self.run_id)
        if have and not self._announced:
            self._announced = True
            self._tell(Notice(kind="following", text=self.run_id))
        if ending := self._ending(have):
            self.close()
            self.ending = ending
            self._tell(ending)
            return [self.farewell()]
        self._watch_progress(passed)
        order = self._forwarding.due(self._status) if self._copy else None
        return [message for message in (order, self._ask()) if message]

    def farewell(self) -> Ask:
        return self._position().model_copy(update={"leaving": True})

    def _answered(self, answer: CatchUpReply) -> None:
        if answer.status.run_id != self.run_id:
            raise ValueError("the answer is about another run")
        if answer.n > self._asks or self.ending:
            return
        self._awaiting &= answer.n != self._asks
        self.hear_status(answer.status)
        if not answer.agrees:
            raise BadInput(
                f"{self._store.path}: its run {self.run_id} has other events than the engine's,"
                " as after a regrade or resume here; name another store with --db"
            )
        if not self._copy and not locks.is_held(self._store.path, self.run_id):
            with suppress(BadInput):  # another watcher was quicker
                self._copy, self._asked_with = Replica(self._store.path, self.run_id), None
                self._forwarding.start_over()

    def _with_copy(self, work: Callable[[Replica], None]) -> None:
        try:
            if self._copy:
                work(self._copy)
        except ValueError as error:
            self._wrongs, self._last_wrong = self._wrongs + 1, str(error).partition("\n")[0]
            raise

    def _ending(self, have: int) -> Notice | None:
        # Both conditions are needed, since in the middle of a resumed run's log the store also says that the
        # run has ended.
        if have >= max(self._last_seq, 1) and self._store.run(self.run_id).ended_at is not None:
            return Notice(kind="whole")
        if self._silent <= PATIENCE_SECONDS[self._last_word]:
            return None
        here = f"{self._store.path} holds {have:,} of its"
        if self._status.engine == "offline":
            text = f"run {self.run_id} is over and no longer served; {here} {self._last_seq:,} events"
        else:
            text = f"the engine of run {self.run_id} has died, ended or lost the broker; {here} events"
        return Notice(kind="lost", text=text)

    def _watch_progress(self, passed: float) -> None:
        if not (copy := self._copy):
            return
        stored, took = copy.have != self._seen[0], copy.taken != self._seen[1]
        self._seen, self._wrongs = (copy.have, copy.taken), 0 if stored else self._wrongs
        if stored or (took and self._wrongs < 3) or copy.have >= self._last_seq:
            self._stuck = 0
        elif self._silent < 3 * _ASK_SECONDS:
            self._stuck += passed
        if self._stuck > STUCK_SECONDS:
            lower = "if the broker limits the size of messages, lower max_bytes in the engine's URL"
            why = self._last_wrong if self._wrongs else lower
            raise Fault(f"run {self.run_id} cannot be copied past event {copy.have:,}: {why}")

    def _ask(self) -> Ask | None:
        """Ask at once while that gets the copy further, and otherwise once a second."""
        copy = self._copy
        state = (copy.taken, self._last_seq) if copy else None
        eager = copy and copy.have < self._last_seq and state != self._asked_with and self._wrongs < 3
        if time.monotonic() < self._ask_due and (self._awaiting or not eager):
            return None
        self._asks, self._awaiting, self._asked_with = self._asks + 1, True, state
        self._ask_due = time.monotonic() + _ASK_SECONDS
        if not copy:
            return self._position()
        wants = copy.wants(min(_MAX_WANTS, self._status.max_bytes // _WANT_BYTES - 2))
        after = copy.heard if copy.has_room and copy.heard < self._last_seq else None
        return self._position().model_copy(update={"after": after, "wants": wants})

    def _position(self) -> Ask:
        have = self._store.last_seq(self.run_id)
        last = self._store.logged(self.run_id, have - 1, 1) if have else []
        digest = sha256(whole_event(self.run_id, last[0])) if last else None
        return Ask(watcher=self._watcher, n=self._asks, have=have, sha256=digest)
