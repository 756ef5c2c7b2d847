"""This module sends messages through a queue on the scheduler, so workers need not be reachable."""

import asyncio
import pickle
from collections.abc import AsyncIterator
from itertools import count
from typing import Any, Generic, TypeVar

from distributed import Client, Queue

M = TypeVar("M")


class QueueChannel(Generic[M]):
    """`QueueChannel` carries messages in order between the engine and a worker.

    It does not use Dask's event log, which would keep pages and hidden tests on the scheduler after the run.
    """

    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, name
        self._outbox: list[M] = []
        self._filled, self._opening = asyncio.Event(), asyncio.Lock()
        self._queue: Any = None

    def send(self, message: M) -> None:
        self._outbox.append(message)
        self._filled.set()

    async def keep_sending(self) -> None:
        """Send whatever is waiting in one batch. Raises `OSError` once the scheduler is gone."""
        while True:
            await self._filled.wait()
            await self._flush()

    async def part(self, last: M) -> None:
        """Send `last` in place of what is waiting, and let go of the queue."""
        self._outbox = [last]
        await self._flush()
        self.release()

    def release(self) -> None:
        """The scheduler frees the queue once all its ends are released."""
        if self._queue is not None:
            self._queue.close()
            self._queue = None

    async def _flush(self) -> None:
        queue = await self._opened()
        self._filled.clear()
        batch, self._outbox = self._outbox, []
        await queue.put(pickle.dumps(batch))

    async def __aiter__(self) -> AsyncIterator[M]:
        queue = await self._opened()
        while True:
            for message in pickle.loads(await queue.get()):
                yield message

    async def _opened(self) -> Any:
        async with self._opening:
            if self._queue is None:
                # The queue itself is not awaited, since that would register this end twice and it would never
                # be freed.
                queue = Queue(self._name, self._client)
                await queue._started
                self._queue = queue
        return self._queue


class Receipts(Generic[M]):
    """`Receipts` numbers the messages that need an answer, and wakes their senders when it comes."""

    def __init__(self) -> None:
        self._numbers = count()
        self._open: dict[int, asyncio.Future[M | None]] = {}

    def expect(self) -> tuple[int, asyncio.Future[M | None]]:
        number = next(self._numbers)
        answer = self._open[number] = asyncio.get_running_loop().create_future()
        return number, answer

    def answer(self, number: int, trouble: M | None = None) -> None:
        if not (answer := self._open.pop(number)).done():
            answer.set_result(trouble)
