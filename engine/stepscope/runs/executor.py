"""The seam to where attempts are made: here, or on the entry point `cluster` in `stepscope.environments`."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, aclosing
from typing import Protocol

from stepscope import plugins
from stepscope.attempt.context import Attempt, Channel, Ending, Host
from stepscope.attempt.services import Services
from stepscope.attempt.steering import Command
from stepscope.log import events as ev
from stepscope.runs.engine_options import Launch
from stepscope.suite.schema import Suite

LOCAL_CLUSTER = "local"


class Lost(Exception):
    """The attempt's worker is gone. If it had started, it is stored as `interrupted`."""


class Unstarted(Exception):
    """While the attempt waited for a worker, the money ran out or that worker proved unfit."""


class Books(Channel, Protocol):
    """A run's channel, which also knows what holds for an attempt that starts now."""

    @property
    def held(self) -> bool: ...

    @property
    def out_of_money(self) -> bool: ...


class Venue(Protocol):
    async def make(self, planned: ev.Planned, books: Books) -> None:
        """Make one attempt, which ends as `interrupted` if this is cancelled. Raises `Lost`, `Unstarted`."""

    def deliver(self, command: Command) -> None:
        """Pass a command to the running attempts that it is meant for, before any later commit returns."""


class Cluster(Venue, Protocol):
    @staticmethod
    def check(launch: Launch) -> None:
        """Raise `BadInput` unless it could take a run now."""

    @classmethod
    def open(cls, launch: Launch, suite: Suite, host: Host) -> AbstractAsyncContextManager[Venue]: ...


class Here:
    """Makes attempts in this process, on the running loop."""

    def __init__(
        self, suite: Suite, host: Host, play: Callable[[Attempt], Awaitable[Ending]] | None = None
    ) -> None:
        self._suite, self._host, self._play = suite, host, play
        self._tasks = {task.id: task for task in suite.tasks}
        self._running: dict[str, Attempt] = {}
        self.services = Services()

    async def make(self, planned: ev.Planned, books: Books) -> None:
        attempt = Attempt(planned, self._tasks[planned.task], self._suite, self._host, self.services, books)
        attempt.steering.held = books.held
        self._running[attempt.id] = attempt
        try:
            await attempt.run(self._play)
        finally:
            del self._running[attempt.id]

    def deliver(self, command: Command) -> None:
        for attempt in self._running.values():
            if command.attempt_id in (None, attempt.id):
                attempt.steering.deliver(command)

    async def aclose(self) -> None:
        await self.services.aclose()


def is_elsewhere(launch: Launch) -> bool:
    """Whether the attempts have other keys, tools and files than this process."""
    return launch.cluster not in (None, LOCAL_CLUSTER)


def check(launch: Launch) -> None:
    if launch.cluster is not None:
        _cluster().check(launch)


def open_venue(launch: Launch, suite: Suite, host: Host) -> AbstractAsyncContextManager[Venue]:
    return aclosing(Here(suite, host)) if launch.cluster is None else _cluster().open(launch, suite, host)


def _cluster() -> type[Cluster]:
    cluster: type[Cluster] = plugins.load("environments", "cluster")
    return cluster
