"""Takes what the monitor asks of a mirrored run to its engine."""

import time
from collections.abc import Callable

from stepscope.attempt.steering import SteeringCommand
from stepscope.store.editor import StoreEditor
from stepscope_adapters.mqtt.messages import Order, Receipt, Status

_AGAIN_SECONDS = 1.0
_TRIES_UNTIL_TOLD = 5
_UNDO = "refused"
"""The text of a release that only takes back, on this screen, a hold that the engine never got."""


class CommandForwarder:
    """`CommandForwarder` sends the monitor's commands to the engine, one order at a time so they keep their
    sequence.
    """

    def __init__(self, store: StoreEditor, run_id: str, watcher: str, tell: Callable[[str], None]) -> None:
        self._store, self._run_id, self._watcher, self._tell = store, run_id, watcher, tell
        self._n = 0
        self.start_over()

    def start_over(self) -> None:
        """Start again after the store's commands were cleared."""
        self._cursor = 0
        self._order: Order | None = None
        self._due, self._tries = 0.0, 0

    def due(self, status: Status) -> Order | None:
        """Return the order to send now, for the first time or again."""
        self._order = self._order or self._next(status)
        if self._order is None or time.monotonic() < self._due:
            return None
        self._due, self._tries = time.monotonic() + _AGAIN_SECONDS, self._tries + 1
        if self._tries == _TRIES_UNTIL_TOLD:  # a broker's access rules drop messages without a word
            self._tell(f"Run {self._run_id} has not got the command yet. The broker may not let you steer.")
        return self._order

    def hear(self, receipt: Receipt) -> None:
        if self._order and receipt.n == self._order.n:
            if not receipt.obeyed:
                self._refuse(self._order.commands, "its engine did not take the command")
            self._order, self._due, self._tries = None, 0, 0

    def _next(self, status: Status) -> Order | None:
        asked = self._store.commands(self._run_id, self._cursor)
        self._cursor = max(asked, default=self._cursor)
        commands = [it for it in asked.values() if (it.name, it.text) != ("release", _UNDO)]
        if not commands:
            return None
        self._n += 1
        order = Order(watcher=self._watcher, engine_id=status.engine_id, n=self._n, commands=commands)
        if not status.steering:
            self._refuse(commands, "it was started without --remote-steering")
        elif len(order.encode()) > status.max_bytes:
            self._refuse(commands, f"the command is longer than {status.max_bytes:,} bytes")
        else:
            return order
        return None

    def _refuse(self, commands: list[SteeringCommand], why: str) -> None:
        self._tell(f"Run {self._run_id} was not steered: {why}.")
        holds = (command for command in commands if command.name in ("hold", "step"))
        self._store.send(
            self._run_id,
            *(SteeringCommand(name="release", attempt_id=it.attempt_id, text=_UNDO) for it in holds),
        )
