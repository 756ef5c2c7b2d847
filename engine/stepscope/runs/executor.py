"""The seam to where attempts are made: here, or on the entry point `cluster` in `stepscope.environments`."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, aclosing
from typing import Protocol

from stepscope import plugins
from stepscope.attempt.context import AttemptContext, AttemptResult, Channel, SandboxPolicy
from stepscope.attempt.steering import SteeringCommand
from stepscope.log import events as ev
from stepscope.models.services import Services
from stepscope.runs.engine_options import EngineOptions
from stepscope.suite.schema import Suite

LOCAL_CLUSTER = "local"


class WorkerLost(Exception):
    """The attempt's worker is gone. If it had started, it is stored as `interrupted`."""


class NotStarted(Exception):
    """While the attempt waited for a worker, the money ran out or that worker proved unfit."""


class RunChannel(Channel, Protocol):
    """A run's channel, which also knows what holds for an attempt that starts now."""

    @property
    def held(self) -> bool: ...

    @property
    def out_of_money(self) -> bool: ...


class Executor(Protocol):
    async def run_attempt(self, planned: ev.Planned, run_channel: RunChannel) -> None:
        """Run one attempt. Cancelling ends it as `interrupted`. Raises `WorkerLost`, `NotStarted`."""

    def deliver(self, command: SteeringCommand) -> None:
        """Pass a command to the running attempts that it is meant for, before any later commit returns."""


class RemoteExecutor(Executor, Protocol):
    @staticmethod
    def check(launch: EngineOptions) -> None:
        """Raise `BadInput` unless it could take a run now."""

    @classmethod
    def open(
        cls, launch: EngineOptions, suite: Suite, host: SandboxPolicy
    ) -> AbstractAsyncContextManager[Executor]: ...


class LocalExecutor:
    """Makes attempts in this process, on the running loop."""

    def __init__(
        self,
        suite: Suite,
        host: SandboxPolicy,
        play: Callable[[AttemptContext], Awaitable[AttemptResult]] | None = None,
    ) -> None:
        self._suite, self._host, self._play = suite, host, play
        self._tasks = {task.id: task for task in suite.tasks}
        self._running: dict[str, AttemptContext] = {}
        self.services = Services()

    async def run_attempt(self, planned: ev.Planned, run_channel: RunChannel) -> None:
        attempt = AttemptContext(
            planned, self._tasks[planned.task], self._suite, self._host, self.services, run_channel
        )
        attempt.steering.held = run_channel.held
        self._running[attempt.id] = attempt
        try:
            await attempt.run(self._play)
        finally:
            del self._running[attempt.id]

    def deliver(self, command: SteeringCommand) -> None:
        for attempt in self._running.values():
            if command.attempt_id in (None, attempt.id):
                attempt.steering.deliver(command)

    async def aclose(self) -> None:
        await self.services.aclose()


def is_elsewhere(launch: EngineOptions) -> bool:
    """Whether the attempts have other keys, tools and files than this process."""
    return launch.cluster not in (None, LOCAL_CLUSTER)


def check(launch: EngineOptions) -> None:
    if launch.cluster is not None:
        _cluster().check(launch)


def open_venue(
    launch: EngineOptions, suite: Suite, host: SandboxPolicy
) -> AbstractAsyncContextManager[Executor]:
    return (
        aclosing(LocalExecutor(suite, host))
        if launch.cluster is None
        else _cluster().open(launch, suite, host)
    )


def _cluster() -> type[RemoteExecutor]:
    cluster: type[RemoteExecutor] = plugins.load("environments", "cluster")
    return cluster
