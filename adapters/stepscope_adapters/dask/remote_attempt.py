"""This module follows, from the engine, an attempt that runs on a worker."""

import asyncio
import secrets
from contextlib import suppress
from typing import Any

from stepscope.errors import Fault
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason
from stepscope.runs.executor import NotStarted, RunChannel
from stepscope_adapters.dask import messages as m
from stepscope_adapters.dask.worker_link import WorkerLink

# A classify attempt waits up to 30 s for answers that are paid for.
_STOP_SECONDS = 40


class RemoteAttempt:
    """`RemoteAttempt` stores the events of one attempt on a worker, from its claim to its last event."""

    def __init__(self, planned: ev.Planned, run_channel: RunChannel) -> None:
        self.name, self.planned, self._run_channel = f"stepscope-{secrets.token_hex(8)}", planned, run_channel
        self.link: WorkerLink | None = None
        self.only_for: set[str] = set()
        """The workers that may take it; any, if empty."""
        self._claimed = asyncio.Event()
        self._inbox: asyncio.Queue[m.EventSent | m.AttemptFinished] = asyncio.Queue()
        self._broken: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._last: ev.AttemptEvent | None = None
        self._under_way = False
        self._requests: dict[int | None, asyncio.Task[None]] = {}

    def grant(self, link: WorkerLink) -> None:
        self.link = link
        self._claimed.set()

    def hear(self, message: m.EventSent | m.AttemptFinished) -> None:
        if not self._broken.done():
            self._inbox.put_nowait(message)

    def break_off(self, cause: Exception) -> None:
        """Stop following the attempt. Events received so far still count, and later ones do not."""
        if not self._broken.done():
            self._broken.set_result(cause)

    async def follow(self) -> None:
        """Returns once the attempt has ended. It is never left open in the store."""
        following = asyncio.create_task(self._follow())
        try:
            await self._until_over(following)
            if following.done():
                return following.result()
        except BaseException:
            await self._stop(following)
            if ending := self._closing("the run was stopped"):
                self._run_channel.emit(ending)
            raise
        following.cancel()
        self._tell(m.StopRequest(self.name))
        cause = self._broken.result()
        if ending := self._closing(str(cause)):
            await self._run_channel.commit(ending)  # the next attempt must find all of this one stored
        elif self._last:
            return None  # it had ended, and its result stands
        raise cause

    async def _follow(self) -> None:
        await self._claimed.wait()
        assert self.link is not None
        if not self._run_channel.out_of_money:
            await self.link.supply(self.planned)
        if self._run_channel.out_of_money:
            raise NotStarted
        if self._broken.done():
            raise self._broken.result()
        self._tell(m.StartAttempt(self.name, self.planned, self._run_channel.held))
        self._under_way = True
        while isinstance(message := await self._inbox.get(), m.EventSent):
            self._note(message.event)
            if message.receipt is None:
                self._run_channel.emit(message.event)
            elif isinstance(message.event, ev.Requested):
                # A request may have to wait for the replies to this attempt's other requests, so it gets a
                # task of its own.
                self._requests[message.event.number] = asyncio.create_task(self._request(message))
            else:
                await self._commit(message)
        if message.fault:
            raise Fault(f"on worker {self.link.worker}: {message.fault}")

    async def _commit(self, message: m.EventSent) -> None:
        assert message.receipt is not None
        self._tell(m.EventsStored(message.receipt, await self._run_channel.commit(message.event)))

    async def _request(self, message: m.EventSent) -> None:
        with suppress(Fault):  # a store that cannot be written stops the run by itself
            await self._commit(message)

    def _drop_requests(self) -> None:
        while self._requests:
            self._requests.popitem()[1].cancel()

    async def _stop(self, following: asyncio.Task[None]) -> None:
        """Let the worker end the attempt itself, since a call that it cuts off may have a cost."""
        self._tell(m.StopRequest(self.name))
        try:
            if self._under_way:
                await self._until_over(following, _STOP_SECONDS)
        finally:
            following.cancel()

    async def _until_over(self, following: asyncio.Task[None], seconds: float | None = None) -> None:
        ends: list[asyncio.Future[Any]] = [following, self._broken]
        await asyncio.wait(ends, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    def _closing(self, detail: str) -> ev.AttemptEnded | None:
        """Pass on what is left in the inbox. Returns the ending that the attempt then lacks, if any."""
        self._drop_requests()
        while not self._inbox.empty():
            if isinstance(message := self._inbox.get_nowait(), m.EventSent):
                self._note(message.event)
                if not isinstance(message.event, ev.Requested):  # without its receipt it is never sent
                    self._run_channel.emit(message.event)
        if (last := self._last) is None or isinstance(last, ev.AttemptEnded):
            return None
        return ev.AttemptEnded(
            attempt_id=last.attempt_id,
            clock=last.clock,
            outcome=Outcome.INVALID,
            reason=Reason.INTERRUPTED,
            detail=detail,
        )

    def _note(self, event: ev.Event) -> None:
        if isinstance(event, ev.AttemptEvent):
            self._last = event
        if isinstance(event, ev.Called) and (request := self._requests.pop(event.number, None)):
            request.cancel()
        if isinstance(event, ev.AttemptEnded):
            self._drop_requests()

    def _tell(self, message: m.ToWorker) -> None:
        if self.link:
            self.link.channel.send(message)
