"""What the engine and a worker's station say to each other.

A ticket names one Dask task, and so at most one attempt, however often Dask runs the task.
"""

from dataclasses import dataclass

from stepscope.attempt.context import SandboxPolicy
from stepscope.attempt.steering import SteeringCommand
from stepscope.log import events as ev
from stepscope.models.spending import Refusal


@dataclass(frozen=True)
class AttemptClaimed:
    """A worker has begun the ticket's task, and asks for the attempt. Only the first to ask gets it."""

    remote: str
    run_worker: str
    worker: str


@dataclass(frozen=True)
class Happened:
    remote: str
    event: ev.Event
    receipt: int | None = None
    """For a commit: the number to return in `EventsStored`."""


@dataclass(frozen=True)
class Done:
    remote: str
    down: dict[str, str]
    """The models that are not asked again, each with the cause."""
    unready: bool = False
    """This worker lacked a key or a tool, which another may have."""
    fault: str | None = None


@dataclass(frozen=True)
class Closed:
    run_worker: str
    fault: str | None = None


@dataclass(frozen=True)
class WorkerGone:
    """The scheduler has dropped this worker. It goes through the queue, after the worker's last words."""

    worker: str


@dataclass(frozen=True)
class WorkerSetup:
    suite: str
    host: SandboxPolicy
    travelling: bool
    """False where the workers have the engine's files, tools and keys."""
    plugin_sources: dict[str, bytes]


@dataclass(frozen=True)
class Chunk:
    """A part of a tar file. An empty one ends it."""

    tree: str
    data: bytes
    receipt: int


@dataclass(frozen=True)
class Received:
    run_worker: str
    receipt: int
    fault: str | None = None


@dataclass(frozen=True)
class Go:
    remote: str
    planned: ev.Planned
    held: bool


@dataclass(frozen=True)
class EventsStored:
    receipt: int
    refusal: Refusal | None = None
    """Why the run's budget would not have the request on record, and so it must not be sent."""


@dataclass(frozen=True)
class Down:
    models: dict[str, str]


@dataclass(frozen=True)
class StopRequest:
    """Interrupts the ticket's attempt, or turns its claim down."""

    remote: str


@dataclass(frozen=True)
class Close:
    """The last message on a line."""


ToEngine = AttemptClaimed | Happened | Received | Done | Closed | WorkerGone | Close
ToStation = WorkerSetup | Chunk | Go | SteeringCommand | EventsStored | Down | StopRequest | Close
