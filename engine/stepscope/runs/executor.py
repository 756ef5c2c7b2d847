"""This module decides where attempts run: in this process, or on the entry point `cluster`."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, aclosing
from typing import Protocol

from stepscope import plugins
from stepscope.attempt.context import AttemptContext, AttemptResult, Channel, SandboxPolicy
from stepscope.attempt.steering import SteeringCommand
from stepscope.log import events as ev
from stepscope.models.services import Services
from stepscope.runs.engine_options import EngineOptions, ExecOptions
from stepscope.suite.schema import Suite, Task

LOCAL_CLUSTER = "local"


class WorkerLost(Exception):
    """The attempt's worker is gone. If it had started, it is stored as `interrupted`."""


class NotStarted(Exception):
    """While the attempt waited for a worker, the money ran out or that worker proved unfit."""


class RunChannel(Channel, Protocol):
    """This channel takes a run's events, and knows whether the run is held or out of money."""

    @property
    def held(self) -> bool: ...

    @property
    def out_of_money(self) -> bool: ...


class Executor(Protocol):
    """An executor runs attempts, in this process or on a cluster."""

    async def run_attempt(self, planned: ev.Planned, run_channel: RunChannel) -> None:
        """Run one attempt. Cancelling ends it as `interrupted`. Raises `WorkerLost`, `NotStarted`."""

    def deliver(self, command: SteeringCommand) -> None:
        """Pass a command to the running attempts that it is meant for, before any later commit returns."""


class ProgramAttempt(Protocol):
    """This runs the program of `stepscope exec`, and is found by entry point."""

    def __init__(self, options: ExecOptions, attempt: AttemptContext) -> None: ...

    async def play(self) -> AttemptResult: ...


class RemoteExecutor(Executor, Protocol):
    """A remote executor runs attempts on workers, and is found by entry point."""

    @staticmethod
    def check(options: EngineOptions) -> None:
        """Raise `BadInput` unless it could take a run now."""

    @classmethod
    def open(
        cls, options: EngineOptions, suite: Suite, host: SandboxPolicy
    ) -> AbstractAsyncContextManager[Executor]: ...


class LocalExecutor:
    """This executor makes attempts in this process, on the running loop."""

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
        await self.run_task(
            planned, self._tasks[planned.task], run_channel, self._play, held=run_channel.held
        )

    async def run_task(
        self,
        planned: ev.Planned,
        task: Task,
        channel: Channel,
        play: Callable[[AttemptContext], Awaitable[AttemptResult]] | None,
        *,
        held: bool = False,
    ) -> AttemptContext:
        """The task need not be the suite's own, since a control plays a variant of it."""
        attempt = AttemptContext(planned, task, self._suite, self._host, self.services, channel)
        attempt.steering.held = held
        self._running[attempt.id] = attempt
        try:
            await attempt.run(play)
        finally:
            del self._running[attempt.id]
        return attempt

    def deliver(self, command: SteeringCommand) -> None:
        for attempt in self._running.values():
            if command.attempt_id in (None, attempt.id):
                attempt.steering.deliver(command)

    async def aclose(self) -> None:
        await self.services.aclose()


def is_elsewhere(options: EngineOptions) -> bool:
    """Whether the attempts have other keys, tools and files than this process."""
    return options.cluster not in (None, LOCAL_CLUSTER)


def check(options: EngineOptions) -> None:
    if options.cluster is not None:
        _cluster().check(options)


def open_executor(
    options: EngineOptions, suite: Suite, host: SandboxPolicy
) -> AbstractAsyncContextManager[Executor]:
    if program := options.program:
        attempt_type: type[ProgramAttempt] = plugins.load("environments", "exec")
        return aclosing(LocalExecutor(suite, host, lambda attempt: attempt_type(program, attempt).play()))
    return (
        aclosing(LocalExecutor(suite, host))
        if options.cluster is None
        else _cluster().open(options, suite, host)
    )


def _cluster() -> type[RemoteExecutor]:
    cluster: type[RemoteExecutor] = plugins.load("environments", "cluster")
    return cluster
