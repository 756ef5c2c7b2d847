"""What the engine and a worker's station say to each other.

A ticket names one Dask task, and so at most one attempt, however often Dask runs the task.
"""

from dataclasses import dataclass

from stepscope.attempt.context import Host
from stepscope.attempt.steering import Command
from stepscope.log import events as ev
from stepscope.runs.budget import Refusal


@dataclass(frozen=True)
class Claim:
    """A worker has begun the ticket's task, and asks for the attempt. Only the first to ask gets it."""

    ticket: str
    station: str
    worker: str


@dataclass(frozen=True)
class Happened:
    ticket: str
    event: ev.Event
    receipt: int | None = None
    """For a commit: the number to return in `Stored`."""


@dataclass(frozen=True)
class Done:
    ticket: str
    down: dict[str, str]
    """The models that are not asked again, each with the cause."""
    unready: bool = False
    """This worker lacked a key or a tool, which another may have."""
    fault: str | None = None


@dataclass(frozen=True)
class Closed:
    station: str
    fault: str | None = None


@dataclass(frozen=True)
class Gone:
    """The scheduler has dropped this worker. It goes through the queue, after the worker's last words."""

    worker: str


@dataclass(frozen=True)
class Setup:
    suite: str
    host: Host
    travelling: bool
    """False where the workers have the engine's files, tools and keys."""


@dataclass(frozen=True)
class Parcel:
    """A part of a tar file. An empty one ends it."""

    tree: str
    data: bytes
    receipt: int


@dataclass(frozen=True)
class Received:
    station: str
    receipt: int
    fault: str | None = None


@dataclass(frozen=True)
class Go:
    ticket: str
    planned: ev.Planned
    held: bool


@dataclass(frozen=True)
class Stored:
    receipt: int
    refusal: Refusal | None = None
    """Why the run's budget would not have the request on record, and so it must not be sent."""


@dataclass(frozen=True)
class Down:
    models: dict[str, str]


@dataclass(frozen=True)
class Stop:
    """Interrupts the ticket's attempt, or turns its claim down."""

    ticket: str


@dataclass(frozen=True)
class Close:
    """The last message on a line."""


ToEngine = Claim | Happened | Received | Done | Closed | Gone | Close
ToStation = Setup | Parcel | Go | Command | Stored | Down | Stop | Close
