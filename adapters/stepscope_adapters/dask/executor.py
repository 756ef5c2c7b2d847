"""A Dask cluster as the venue of a run. Each attempt is one task, and only the engine writes the store."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from distributed import Client, Future, KilledWorker

from stepscope.attempt.context import Host
from stepscope.attempt.steering import Command
from stepscope.errors import BadInput, Fault
from stepscope.log.events import Planned
from stepscope.runs.engine_options import Launch
from stepscope.runs.executor import Books, Lost, Unstarted, is_elsewhere
from stepscope.suite.schema import Suite
from stepscope_adapters.dask import connect, heartbeat, local_cluster
from stepscope_adapters.dask import messages as m
from stepscope_adapters.dask.channel import Line
from stepscope_adapters.dask.file_transfer import Packer
from stepscope_adapters.dask.remote_attempt import Ticket
from stepscope_adapters.dask.worker_link import Outpost

# Long enough for a nanny to start a new worker.
NO_WORKER_SECONDS = 30
_CLOSE_SECONDS = 15
_PATIENT_SECONDS = 30


class Cluster:
    def __init__(self, client: Client, suite: Suite, host: Host, travelling: bool) -> None:
        self._client, self._suite, self._host, self._travelling = client, suite, host, travelling
        self._function = connect.on_worker()
        self._up: Line[m.ToEngine] = Line(client, client.id)
        self._tickets: dict[str, Ticket] = {}
        self._outposts: dict[str, Outpost] = {}
        self._workers: set[str] = set()
        self._gone: set[str] = set()
        self._silent: set[str] = set()
        self._unready: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._down: dict[str, str] = {}
        self._fault: Fault | None = None
        self._deserted: asyncio.TimerHandle | None = None

    @staticmethod
    def check(launch: Launch) -> None:
        async def reach(address: str) -> None:
            async with connect.connected(address, connect.CONNECT_SECONDS) as client:
                await connect.check_workers(client, address)

        if not launch.cluster or not launch.cluster.strip():
            raise BadInput("--cluster: give a scheduler's address, as tcp://HOST:PORT, or local")
        if is_elsewhere(launch):
            asyncio.run(reach(launch.cluster))

    @classmethod
    @asynccontextmanager
    async def open(cls, launch: Launch, suite: Suite, host: Host) -> AsyncIterator["Cluster"]:
        async with AsyncExitStack() as stack:
            address = launch.cluster or ""
            if not is_elsewhere(launch):
                address = await stack.enter_async_context(
                    local_cluster.started(launch.workers, suite.run.jobs)
                )
            client = await stack.enter_async_context(connect.connected(address, _PATIENT_SECONDS))
            cluster = cls(client, suite, host, is_elsewhere(launch))
            client.subscribe_topic("all", cluster._on_event)
            stack.callback(client.unsubscribe_topic, "all")
            cluster._workers |= set(await client.nthreads())
            cluster._count_workers()
            for work in (cluster._listen(), cluster._up.keep_sending(), cluster._avoid_the_silent()):
                task = asyncio.create_task(work)
                task.add_done_callback(cluster._on_line_ended)
                stack.callback(task.cancel)
            stack.push_async_callback(cluster._close)
            yield cluster

    async def make(self, planned: Planned, books: Books) -> None:
        if self._fault:
            raise self._fault
        ticket = Ticket(planned, books)
        self._tickets[ticket.name] = ticket
        ticket.only_for = self._fit_for(planned)
        future = self._client.submit(
            self._function,
            self._client.id,
            ticket.name,
            key=ticket.name,
            pure=False,
            retries=0,
            workers=sorted(ticket.only_for) or None,
        )
        watching = asyncio.create_task(self._watch(ticket, future))
        try:
            await ticket.follow()
        finally:
            del self._tickets[ticket.name]
            watching.cancel()
            future.release()  # or Dask would run it again when its worker is lost

    def deliver(self, command: Command) -> None:
        self._tell_all(command)

    def _fit_for(self, planned: Planned) -> set[str]:
        """A worker without a key fails so fast that it would get all the attempts. Empty for any worker."""
        unready = self._unready[planned.kind, planned.model]
        awake = self._workers - self._silent
        return (awake - unready or awake) if unready or self._silent else set()

    async def _avoid_the_silent(self) -> None:
        """They are not removed, since the cluster may be others' too. One that wakes gets work again."""
        async for silent in heartbeat.silent_workers(self._client):
            self._silent = silent
            for station, outpost in list(self._outposts.items()):
                if outpost.worker in self._silent:
                    await outpost.line.part(m.Close())  # for when it wakes
                    self._drop(station)
            for ticket in self._tickets.values():
                exposed = self._silent & (ticket.only_for or self._workers)
                if ticket.outpost is None and exposed and self._workers - self._silent:
                    ticket.break_off(Unstarted())
            self._count_workers()

    async def _watch(self, ticket: Ticket, future: "Future[Any]") -> None:
        """A task that works returns nothing: its attempt's events come by the line."""
        try:
            if complaint := await future:
                ticket.break_off(Fault(f"a worker {complaint}"))
            elif ticket.outpost is None:  # it came to a station that was closing
                ticket.break_off(Unstarted())
        except KilledWorker:
            ticket.break_off(Lost("the worker was lost"))
        except Exception as error:
            ticket.break_off(Fault(f"the cluster could not make an attempt: {error}"))

    async def _listen(self) -> None:
        async for message in self._up:
            match message:
                case m.Happened(name) if name in self._tickets:
                    self._tickets[name].hear(message)
                case m.Claim() if message.worker not in self._gone:
                    self._on_claim(message)
                case m.Received(station) if station in self._outposts:
                    self._outposts[station].receipts.answer(message.receipt, message.fault)
                case m.Done(name) if name in self._tickets:
                    self._on_done(self._tickets[name], message)
                case m.Closed(station, fault):
                    self._drop(station, fault)
                case m.Close():
                    return
                case m.Gone(worker):
                    for station in [name for name, post in self._outposts.items() if post.worker == worker]:
                        self._drop(station)

    def _on_claim(self, claim: m.Claim) -> None:
        if (outpost := self._outposts.get(claim.station)) is None:
            packer = Packer(self._suite, self._host) if self._travelling else None
            outpost = self._outposts[claim.station] = Outpost(self._client, claim, packer)
            outpost.sending.add_done_callback(self._on_line_ended)
            suite = self._suite.model_dump_json(exclude_none=True)
            outpost.line.send(m.Setup(suite, self._host, self._travelling))
            outpost.line.send(m.Down(dict(self._down)))
        ticket = self._tickets.get(claim.ticket)
        if ticket is None or ticket.outpost:  # Dask runs a lost worker's tasks again, whatever `retries` says
            outpost.line.send(m.Stop(claim.ticket))
        elif (fit := self._fit_for(ticket.planned)) and claim.worker not in fit:
            outpost.line.send(m.Stop(claim.ticket))
            ticket.break_off(Unstarted())
        else:
            ticket.grant(outpost)

    def _on_done(self, ticket: Ticket, done: m.Done) -> None:
        if news := {name: cause for name, cause in done.down.items() if name not in self._down}:
            self._down |= news
            self._tell_all(m.Down(news))
        if done.unready and ticket.outpost:
            self._unready[ticket.planned.kind, ticket.planned.model].add(ticket.outpost.worker)
        ticket.hear(done)

    def _on_event(self, event: tuple[float, dict[str, Any]]) -> None:
        action, worker = event[1].get("action"), event[1].get("worker", "")
        if action == "add-worker":
            self._workers.add(worker)
            self._gone.discard(worker)
        elif action == "remove-worker":
            self._workers.discard(worker)
            self._gone.add(worker)
            self._up.send(m.Gone(worker))
            for ticket in self._tickets.values():
                if worker in ticket.only_for and ticket.outpost is None:
                    ticket.break_off(Unstarted())
        self._count_workers()

    def _count_workers(self) -> None:
        awake = self._workers - self._silent
        if awake and self._deserted:
            self._deserted.cancel()
            self._deserted = None
        elif not awake and not self._deserted:
            cause = f"the cluster has had no worker for {NO_WORKER_SECONDS} s"
            self._deserted = asyncio.get_running_loop().call_later(NO_WORKER_SECONDS, self._fail, cause)

    def _on_line_ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self._fail("the scheduler was lost" if isinstance(error, OSError) else f"cluster: {error!r}")

    def _fail(self, cause: str) -> None:
        self._fault = self._fault or Fault(cause)
        for ticket in self._tickets.values():
            ticket.break_off(self._fault)
        for station in list(self._outposts):
            self._drop(station)

    def _drop(self, station: str, fault: str | None = None) -> None:
        if outpost := self._outposts.pop(station, None):
            outpost.close()
            worker = f"worker {outpost.worker}"
            for ticket in self._tickets.values():
                if ticket.outpost is outpost:
                    ticket.break_off(Fault(f"on {worker}: {fault}") if fault else Lost(f"{worker} was lost"))

    def _tell_all(self, message: m.ToStation) -> None:
        for outpost in self._outposts.values():
            outpost.line.send(message)

    async def _close(self) -> None:
        """Wait until the workers have closed their browsers and removed the run's files."""
        self._tell_all(m.Close())
        with suppress(OSError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                for outpost in list(self._outposts.values()):
                    await outpost.closed.wait()
                if not self._fault:
                    await self._up.part(m.Close())
        for station in list(self._outposts):
            self._drop(station)
