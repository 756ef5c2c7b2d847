"""The seam to models. An entry point in `stepscope.apis` is a subclass of `Model`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from stepscope.data import Json
from stepscope.models.services import Services
from stepscope.suite.models import ModelConfig
from stepscope.suite.schema import Task

Ability = Literal["decide", "write", "chat", "work", "classify"]


@dataclass(frozen=True)
class Question:
    """A System One `choice` question."""

    instructions: Json
    options: dict[str, str]
    """The description of each option, by its name."""


def as_choice(question: Question) -> Json:
    """As System One takes it."""
    return {"type": "choice", "instructions": question.instructions, "criteria": question.options}


@dataclass(frozen=True)
class Answer:
    choice: str
    probabilities: dict[str, float] | None = None
    """By option, as received. None where the route gives none."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json
    """A JSON Schema."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Json | None
    """None where the model sent something other than a JSON object."""


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str
    calls: tuple[ToolCall, ...] = ()
    answers: str | None = None
    """For a tool message: the id of its call."""
    raw: Any = None
    """An assistant message as its API sent it, for APIs that want their reasoning back unchanged."""


@dataclass
class Conversation:
    system: str
    tools: list[Tool]
    messages: list[Message] = field(default_factory=list)


@dataclass(frozen=True)
class Call:
    """One request and its reply, for the record. Unknown counts and costs stay None."""

    request: bytes
    seconds: float
    reply: bytes | None = None
    reasoning: str | None = None
    error: str | None = None
    """Set where the server refused the request or never answered."""
    model_version: str | None = None
    input_tokens: int | None = None
    """Cached tokens included."""
    output_tokens: int | None = None
    cost_usd: float | None = None
    cost_source: str | None = None
    number: int | None = None
    """What `CallListener.announce` returned for this request."""

    @classmethod
    def free(cls, request: bytes, seconds: float, **known: Any) -> "Call":
        """A call that nobody bills: a model on this machine, or an error reply."""
        return cls(request, seconds, input_tokens=0, output_tokens=0, cost_usd=0, cost_source="free", **known)


class CallListener:
    """Hears of a model's calls while they are under way. This one allows them all, and keeps nothing."""

    def without_secrets(self, request: bytes) -> bytes:
        """The request to send, with placeholders where it would show the model one of the `[secrets]`."""
        return request

    async def announce(self, request: bytes, estimate_usd: float | None) -> int | None:
        """Record a request that may cost money, before it is sent. Raises `StopAttempt` at a money limit."""
        return None

    def turned_away(self, seconds: float) -> None:
        """A busy server took this long to decline a request, which is not the model's time."""

    def waiting(self, seconds: float, cause: str) -> None:
        """The request will be sent again after this wait."""

    def streamed(self, text: str) -> None:
        """More of the reply has arrived."""

    def adjusted(self, text: str) -> None:
        """The server refused a field, so requests differ from what the suite asks for."""


@dataclass(frozen=True)
class ModelContext:
    """What a model has for one attempt."""

    name: str
    config: ModelConfig
    task: Task | None
    """Given to scripted models and baselines only; no other may see a task's solution or checks."""
    services: Services
    record: Callable[[Call], None]
    """Must be told of every request, also those that fail or are cancelled."""
    paused: Callable[[], AbstractContextManager[None]]
    """Stops the attempt's clock, for waiting that is ours and not the model's."""
    listener: CallListener = field(default_factory=CallListener)


class Model:
    """One model in one attempt. A subclass lists its `abilities` and overrides the methods of those names.

    `classify` is `decide` for the items of classify tasks alone, and may be called for several at once.
    A method that cannot answer raises `StopAttempt` with the reason, or `ModelDown`.
    """

    abilities: ClassVar[frozenset[Ability]] = frozenset()
    scripted: ClassVar[bool] = False
    baseline: ClassVar[bool] = False
    """It learns from the files of a classify task."""

    def __init__(self, context: ModelContext) -> None:
        self.context = context

    @classmethod
    def with_defaults(cls, config: ModelConfig) -> ModelConfig:
        """Fill in the API's defaults, `api_key_env` among them. Raises `BadInput("key: cause")`."""
        return config

    @classmethod
    def prepare(cls, config: ModelConfig) -> str:
        """Get ready before a run starts, and return the model's version. Raises `BadInput`."""
        return config.model or config.api

    @classmethod
    def has_price(cls, config: ModelConfig) -> bool | None:
        """Whether its calls will have a known cost. None where only a reply can tell."""
        return True if cls.scripted or cls.baseline else None

    @classmethod
    def no_price(cls, name: str) -> str:
        """What to tell the user where `has_price` is False."""
        return (
            f"no price is known for {name}; give it price or usd_per_hour in a [models] table, "
            "or for a new hosted model try `pip install -U genai-prices`"
        )

    async def decide(self, state: Json, questions: dict[str, Question]) -> dict[str, Answer]:
        """Answer questions about `state` in one request. A question the model refused is left out."""
        raise NotImplementedError

    async def write(self, request: Json) -> str:
        """As text helper: what to type, given `goal`, `field`, `page` and `recent_actions`."""
        raise NotImplementedError

    async def chat(self, conversation: Conversation) -> Message:
        """As the built-in coding agent or a verifier: the next assistant message."""
        raise NotImplementedError

    def recall(self, reply: Json) -> Message | None:
        """For a fork: the message that `chat` made of this stored reply, if it can be made again."""
        return None
