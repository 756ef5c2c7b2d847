"""This module finds a run on the broker, and mirrors it into a store."""

import secrets
import time
from collections.abc import Callable
from pathlib import Path

from stepscope.errors import BadInput
from stepscope.store.editor import StoreEditor
from stepscope_adapters.mqtt import connection as links
from stepscope_adapters.mqtt.broker import Broker
from stepscope_adapters.mqtt.connection import BrokerMessage, Connection, Trouble
from stepscope_adapters.mqtt.follower import Follower, Notice
from stepscope_adapters.mqtt.messages import Ask, Status
from stepscope_adapters.mqtt.run_selector import RunSelector

_POLL_SECONDS = 0.05
_COUNT_SECONDS = 5.0
"""Dropped messages are reported at most this often."""


def mirror(
    db: Path, broker: Broker, wanted: str | None, tell: Callable[[Notice], None], stopped: Callable[[], bool]
) -> None:
    """Work until `stopped`, also past the end: a run may be resumed. Raises `BadInput` and `Fault`."""
    with StoreEditor(db, create=True) as store:
        watcher = _Watcher(store, broker, wanted, tell, stopped)
        try:
            links.run(links.stay_connected(broker, watcher))
        finally:
            watcher.close()


class _Watcher:
    def __init__(
        self,
        store: StoreEditor,
        broker: Broker,
        wanted: str | None,
        tell: Callable[[Notice], None],
        stopped: Callable[[], bool],
    ) -> None:
        self.id = secrets.token_hex(6)
        self._store, self._broker, self._wanted = store, broker, wanted
        self._tell, self._stopped = tell, stopped
        self._following: Follower | None = None
        self._dropped = self._reported = 0
        self._report_due = 0.0
        self._was_connected = self._is_cut_off = self._said_waiting = self._is_stored = False

    @property
    def done(self) -> bool:
        return self._is_stored or self._stopped()

    def close(self) -> None:
        if self._following:
            self._following.close()
        self._report_dropped()

    def will(self) -> None:
        return None

    def drop(self) -> None:
        self._dropped += 1

    def cut_off(self, trouble: Trouble) -> None:
        if trouble.refused and not self._was_connected:
            raise BadInput(f"{self._broker.url}: {trouble.text}")
        if not self._is_cut_off and not (self._following and self._following.ending):
            self._is_cut_off = True
            self._note(f"No connection to {self._broker.url} ({trouble.text}). Trying on.")

    async def talk(self, link: Connection) -> None:
        if self._is_cut_off:
            self._note(f"Connected to {self._broker.url}.")
        self._was_connected, self._is_cut_off = True, False
        if self._following:
            self._following.reconnected()
            await link.subscribe(self._broker.topic(self._following.run_id, "status"))
        else:
            await link.subscribe(self._broker.topic("+", "status"))
            await self._choose(link)
        if self._following:
            await self._follow(link, self._following)

    async def _choose(self, link: Connection) -> None:
        choosing = RunSelector(self._store, self._wanted)
        while not self.done:
            for message in await self._receive(link):
                if status := self._status(message):
                    choosing.hear(status, message.retained)
            choice = choosing.choice()
            if isinstance(choice, Status):
                self._following = Follower(self._store, choice, self.id, self._tell)
                return
            if choice:
                self._is_stored = True
                self._tell(Notice(kind="following", text=choice.id))
                self._tell(Notice(kind="whole"))
            elif choosing.has_looked and not self._said_waiting:
                self._said_waiting = True
                what = f"run {self._wanted}" if self._wanted else "a run"
                self._note(f"Waiting for {what} on {self._broker.url}.{choosing.others()}")

    async def _follow(self, link: Connection, following: Follower) -> None:
        run = self._broker.topic(following.run_id)
        await link.subscribe(f"{run}/events", f"{run}/to/{self.id}/+")
        while not self.done:
            for sent in following.tick():
                await link.send(f"{run}/{'asks' if isinstance(sent, Ask) else 'commands'}", sent)
            for message in await self._receive(link):
                self._hear(following, message)
            try:
                following.store()
            except ValueError:
                self.drop()
        await link.send(f"{run}/asks", following.farewell())

    def _hear(self, following: Follower, message: BrokerMessage) -> None:
        place, _, kind = message.topic.rpartition("/")
        direct = place.endswith(f"/to/{self.id}")
        if kind == "status" and not direct:
            if (status := self._status(message)) and status.run_id == following.run_id:
                following.hear_status(status, retained=message.retained)
            return
        try:
            following.hear(kind, message.payload, direct=direct)
        except ValueError:
            self.drop()

    def _status(self, message: BrokerMessage) -> Status | None:
        if not message.payload:  # this is how a retained status is removed
            return None
        try:
            status = Status.decode(message.payload)
        except ValueError:
            status = None
        if status and message.topic == self._broker.topic(status.run_id, "status"):
            return status
        self.drop()
        return None

    async def _receive(self, link: Connection) -> list[BrokerMessage]:
        if time.monotonic() >= self._report_due:
            self._report_dropped()
        return await link.receive(_POLL_SECONDS)

    def _report_dropped(self) -> None:
        if self._dropped > self._reported:
            self._reported, self._report_due = self._dropped, time.monotonic() + _COUNT_SECONDS
            self._tell(Notice(kind="dropped", text=str(self._dropped)))

    def _note(self, text: str) -> None:
        self._tell(Notice(kind="note", text=text))
