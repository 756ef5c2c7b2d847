"""This module defines the records of a run's plan, which events hold."""

from pydantic import Field

from stepscope.data import Data
from stepscope.log.events.steps import Acted, Decided


class Choice(Data):
    """A choice is a person's decision for a browser step."""

    operation: str
    target_key: str | None = None
    text: str | None = None
    """What to type; the text helper is asked if there is none."""


class PastStep(Data):
    """`PastStep` is a step before a fork, with what is needed to repeat it."""

    decided: Decided
    done: bool
    page: str | None = None
    ran: list[tuple[str, str, str, int | None]] = Field(default_factory=list)
    """Each call's tool, command, output and exit code."""
    told: list[str] = Field(default_factory=list)
    reply: str | None = None
    """A coding turn as the API sent it, with its reasoning. Only a fork with the same model has it."""


class PastCall(Data):
    """A model call of an outside agent, which its fork answers from the store."""

    group: int
    """Calls that were under way side by side have the same."""
    sha256: str
    """Of the request's parts."""
    step: int = 0
    parts: dict[str, str] = Field(default_factory=dict)
    """What was new in the request."""
    reply: str | None = None
    """None for a call from the fork's step on, which goes to the model."""
    status: int = 200
    message: str | None = None
    """What an earlier fork added to the conversation here."""
    told: list[str] = Field(default_factory=list)
    """What a person sent to the agent, which was started again with it."""


class Fork(Data):
    """`Fork` holds all that an attempt needs to go on from another one's step."""

    origin: str
    step: int
    past: list[PastStep]
    state: str
    """The page as JSON at that step, or the diff before it."""
    calls: list[PastCall] | None = Field(default=None, exclude_if=lambda calls: calls is None)
    """Where an outside agent is started again, these take the place of `past`."""
    urls: dict[int, str] = Field(default_factory=dict, exclude_if=lambda urls: not urls)
    """The address of an outside agent's page by step, up to that of the fork."""
    snapshots: tuple[str, str] | None = None
    """Of a coding agent's workspace and temp folder, as text. Without them there is only the diff."""
    choice: Choice | None = None
    message: str | None = None


class PastItem(Data):
    """`PastItem` is an item whose answer an earlier try of the same planned attempt has paid for."""

    item: int
    attempt_id: str
    decided: list[Decided]
    """Empty if it was refused, and two if it was escalated."""
    acted: Acted


class Planned(Data):
    """`Planned` is one entry in a run's plan. A resumed run may make several attempts for it."""

    task: str
    kind: str
    model: str
    setup: str
    repeat: int
    group: str | None = None
    scripted: bool = False
    outside: bool = Field(default=False, exclude_if=lambda outside: not outside)
    """The contestant is an outside agent, which brings its own loop."""
    has_own_key: bool = Field(default=False, exclude_if=lambda has: not has)
    """It can call a model past the gateway, so its cost is unknown until a call is on record."""
    fork: Fork | None = None
    carried: list[PastItem] = Field(default_factory=list, exclude_if=lambda items: not items)
    """Filled in for a new attempt at a classify task, and never stored."""
