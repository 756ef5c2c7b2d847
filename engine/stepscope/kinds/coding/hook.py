"""The seam to Stop hooks of coding tasks: an entry point in `stepscope.hooks` that subclasses `Hook`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

from stepscope.suite.setups import HookConfig

if TYPE_CHECKING:
    from stepscope.kinds.coding.job import Job


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["allow", "block", "error"]
    reason: str = ""
    """On a block, the agent reads all of it."""
    opinion: Literal["PASS", "FAIL"] | None = None
    failure: str | None = None
    """What makes two blocks the same one for the ledger, where the reason's wording varies."""
    stuck: bool = False
    """End the attempt, instead of sending the agent back."""


@dataclass(frozen=True)
class FollowUp:
    """A further prompt for the agent, in place of a verdict."""

    prompt: str
    claude_code: str | None = None
    """The command that does the same in Claude Code."""


@dataclass
class Stop:
    """One claim of done."""

    number: int
    """From 1."""
    said: str
    blocks: dict[str, str] = field(default_factory=dict)
    """The hooks that have blocked this stop so far, by fingerprint."""


class Hook:
    """One hook in one attempt. An exception in `judge` is an `error` verdict: a gate never fails open."""

    kind: ClassVar[str] = "coding"
    runs_last: ClassVar[bool] = False

    def __init__(self, config: HookConfig, job: "Job") -> None:
        self.config, self.job = config, job
        self.name = config.name or config.use

    async def judge(self, stop: Stop) -> Verdict | FollowUp:
        raise NotImplementedError
