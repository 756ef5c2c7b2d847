"""This module runs a run's attempts on a Dask cluster.

Task files, and a model's `folder`, `reads` and `head`, are sent when they are first needed, up to 2 GB each.
`.git`, `.env` and virtual environments stay behind. A lost worker's attempts end as `interrupted`, and each
is made again; one that loses its worker three times is left for `resume`. If the scheduler is lost, or every
worker for 30 seconds, the run fails and can be resumed.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from distributed import Client, Future, KilledWorker

from stepscope.attempt.context import SandboxPolicy
from stepscope.attempt.steering import SteeringCommand
from stepscope.errors import BadInput, Fault
from stepscope.kinds.browser.site_memory import SiteMemory
from stepscope.log.events import Planned
from stepscope.models.services import Services
from stepscope.runs.engine_options import EngineOptions
from stepscope.runs.executor import NotStarted, RunChannel, WorkerLost, is_elsewhere
from stepscope.suite.schema import Suite
from stepscope_adapters.dask import connect, heartbeat, local_cluster
from stepscope_adapters.dask import messages as m
from stepscope_adapters.dask.channel import QueueChannel
from stepscope_adapters.dask.file_transfer import Packer, plugin_sources
from stepscope_adapters.dask.remote_attempt import RemoteAttempt
from stepscope_adapters.dask.worker_link import WorkerLink

# This is long enough for Dask's nanny process to start a new worker.
NO_WORKER_SECONDS = 30
_CLOSE_SECONDS = 15
_PATIENT_SECONDS = 30


class DaskExecutor:
    """`DaskExecutor` runs each attempt as one Dask task. Only the engine writes the store."""

    def __init__(self, client: Client, suite: Suite, host: SandboxPolicy, travelling: bool) -> None:
        self._client, self._suite, self._host, self._travelling = client, suite, host, travelling
        self._plugin_sources = plugin_sources(suite) if travelling else {}
        self._function = connect.on_worker()
        self._up: QueueChannel[m.ToEngine] = QueueChannel(client, client.id)
        self._remotes: dict[str, RemoteAttempt] = {}
        self._links: dict[str, WorkerLink] = {}
        self._workers: set[str] = set()
        self._gone: set[str] = set()
        self._silent: set[str] = set()
        self._unready: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._down: dict[str, str] = {}
        services = Services()
        self._sites = {task.id: SiteMemory(task, services) for task in suite.tasks if task.shared_site}
        self._fault: Fault | None = None
        self._deserted: asyncio.TimerHandle | None = None

    @staticmethod
    def check(options: EngineOptions) -> None:
        async def reach(address: str) -> None:
            async with connect.connected(address, connect.CONNECT_SECONDS) as client:
                await connect.check_workers(client, address)

        if not options.cluster or not options.cluster.strip():
            raise BadInput("--cluster: give a scheduler's address, as tcp://HOST:PORT, or local")
        if is_elsewhere(options):
            asyncio.run(reach(options.cluster))

    @classmethod
    @asynccontextmanager
    async def open(
        cls, options: EngineOptions, suite: Suite, host: SandboxPolicy
    ) -> AsyncIterator["DaskExecutor"]:
        async with AsyncExitStack() as stack:
            address = options.cluster or ""
            if not is_elsewhere(options):
                address = await stack.enter_async_context(
                    local_cluster.started(options.workers, suite.run.jobs)
                )
            client = await stack.enter_async_context(connect.connected(address, _PATIENT_SECONDS))
            cluster = cls(client, suite, host, is_elsewhere(options))
            client.subscribe_topic("all", cluster._on_event)
            stack.callback(client.unsubscribe_topic, "all")
            cluster._workers |= set(await client.nthreads())
            cluster._count_workers()
            for work in (cluster._listen(), cluster._up.keep_sending(), cluster._avoid_the_silent()):
                task = asyncio.create_task(work)
                task.add_done_callback(cluster._on_channel_ended)
                stack.callback(task.cancel)
            stack.push_async_callback(cluster._close)
            yield cluster

    async def run_attempt(self, planned: Planned, run_channel: RunChannel) -> None:
        if self._fault:
            raise self._fault
        remote = RemoteAttempt(planned, run_channel)
        self._remotes[remote.name] = remote
        remote.only_for = self._fit_for(planned)
        future = self._client.submit(
            self._function,
            self._client.id,
            remote.name,
            key=remote.name,
            pure=False,
            retries=0,
            workers=sorted(remote.only_for) or None,
        )
        watching = asyncio.create_task(self._watch(remote, future))
        try:
            await remote.follow()
        finally:
            del self._remotes[remote.name]
            watching.cancel()
            future.release()  # otherwise Dask would run it again when its worker is lost

    def deliver(self, command: SteeringCommand) -> None:
        self._tell_all(command)

    def _fit_for(self, planned: Planned) -> set[str]:
        """Return the workers that may take an attempt, or an empty set if any may.

        A worker without a key fails so fast that it would get all the attempts.
        """
        unready = self._unready[planned.kind, planned.model]
        awake = self._workers - self._silent
        return (awake - unready or awake) if unready or self._silent else set()

    async def _avoid_the_silent(self) -> None:
        """Stop using silent workers until they wake. They are not removed, since others may share the
        cluster.
        """
        async for silent in heartbeat.silent_workers(self._client):
            self._silent = silent
            for run_worker, link in list(self._links.items()):
                if link.worker in self._silent:
                    await link.channel.part(m.CloseChannel())  # it reads this when it wakes
                    self._drop(run_worker)
            for remote in self._remotes.values():
                exposed = self._silent & (remote.only_for or self._workers)
                if remote.link is None and exposed and self._workers - self._silent:
                    remote.break_off(NotStarted())
            self._count_workers()

    async def _watch(self, remote: RemoteAttempt, future: "Future[Any]") -> None:
        """A task that works returns nothing, since its attempt's events come through the channel."""
        try:
            if complaint := await future:
                remote.break_off(Fault(f"a worker {complaint}"))
            elif remote.link is None:  # it reached a worker that was closing
                remote.break_off(NotStarted())
        except KilledWorker:
            remote.break_off(WorkerLost("the worker was lost"))
        except Exception as error:
            remote.break_off(Fault(f"the cluster could not make an attempt: {error}"))

    async def _listen(self) -> None:
        async for message in self._up:
            match message:
                case m.EventSent(name) if name in self._remotes:
                    self._remotes[name].hear(message)
                case m.AttemptClaimed() if message.worker not in self._gone:
                    self._on_claim(message)
                case m.ChunkReceived(run_worker) if run_worker in self._links:
                    self._links[run_worker].receipts.answer(message.receipt, message.fault)
                case m.AttemptFinished(name) if name in self._remotes:
                    self._on_done(self._remotes[name], message)
                case m.SitesSeen(notes):
                    for note in notes:
                        self._sites[note.task].take(note)
                    self._tell_all(message)
                case m.WorkerClosed(run_worker, fault):
                    self._drop(run_worker, fault)
                case m.CloseChannel():
                    return
                case m.WorkerGone(worker):
                    for run_worker in [name for name, post in self._links.items() if post.worker == worker]:
                        self._drop(run_worker)

    def _on_claim(self, claim: m.AttemptClaimed) -> None:
        if (link := self._links.get(claim.run_worker)) is None:
            packer = Packer(self._suite, self._host) if self._travelling else None
            link = self._links[claim.run_worker] = WorkerLink(self._client, claim, packer)
            link.sending.add_done_callback(self._on_channel_ended)
            suite = self._suite.model_dump_json(exclude_none=True)
            link.channel.send(m.WorkerSetup(suite, self._host, self._travelling, self._plugin_sources))
            link.channel.send(m.ModelsDown(dict(self._down)))
            link.channel.send(m.SitesSeen([note for site in self._sites.values() for note in site.notes()]))
        remote = self._remotes.get(claim.remote)
        if remote is None or remote.link:  # Dask runs a lost worker's tasks again, whatever `retries` says
            link.channel.send(m.StopRequest(claim.remote))
        elif (fit := self._fit_for(remote.planned)) and claim.worker not in fit:
            link.channel.send(m.StopRequest(claim.remote))
            remote.break_off(NotStarted())
        else:
            remote.grant(link)

    def _on_done(self, remote: RemoteAttempt, done: m.AttemptFinished) -> None:
        if newly_down := {name: cause for name, cause in done.down.items() if name not in self._down}:
            self._down |= newly_down
            self._tell_all(m.ModelsDown(newly_down))
        if done.unready and remote.link:
            self._unready[remote.planned.kind, remote.planned.model].add(remote.link.worker)
        remote.hear(done)

    def _on_event(self, event: tuple[float, dict[str, Any]]) -> None:
        action, worker = event[1].get("action"), event[1].get("worker", "")
        if action == "add-worker":
            self._workers.add(worker)
            self._gone.discard(worker)
        elif action == "remove-worker":
            self._workers.discard(worker)
            self._gone.add(worker)
            self._up.send(m.WorkerGone(worker))
            for remote in self._remotes.values():
                if worker in remote.only_for and remote.link is None:
                    remote.break_off(NotStarted())
        self._count_workers()

    def _count_workers(self) -> None:
        awake = self._workers - self._silent
        if awake and self._deserted:
            self._deserted.cancel()
            self._deserted = None
        elif not awake and not self._deserted:
            cause = f"the cluster has had no worker for {NO_WORKER_SECONDS} s"
            self._deserted = asyncio.get_running_loop().call_later(NO_WORKER_SECONDS, self._fail, cause)

    def _on_channel_ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self._fail("the scheduler was lost" if isinstance(error, OSError) else f"cluster: {error!r}")

    def _fail(self, cause: str) -> None:
        self._fault = self._fault or Fault(cause)
        for remote in self._remotes.values():
            remote.break_off(self._fault)
        for run_worker in list(self._links):
            self._drop(run_worker)

    def _drop(self, run_worker: str, fault: str | None = None) -> None:
        if link := self._links.pop(run_worker, None):
            link.close()
            worker = f"worker {link.worker}"
            for remote in self._remotes.values():
                if remote.link is link:
                    remote.break_off(
                        Fault(f"on {worker}: {fault}") if fault else WorkerLost(f"{worker} was lost")
                    )

    def _tell_all(self, message: m.ToWorker) -> None:
        for link in self._links.values():
            link.channel.send(message)

    async def _close(self) -> None:
        """Wait until the workers have closed their browsers and removed the run's files."""
        self._tell_all(m.CloseChannel())
        with suppress(OSError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                for link in list(self._links.values()):
                    await link.closed.wait()
                if not self._fault:
                    await self._up.part(m.CloseChannel())
        for run_worker in list(self._links):
            self._drop(run_worker)
