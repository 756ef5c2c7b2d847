"""The seam to hooks on browser tasks: an entry point in `stepscope.hooks` that subclasses `BrowserHook`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

from stepscope.models.base import Model
from stepscope.suite.setups import HookConfig


@dataclass(frozen=True)
class Claim:
    """One claim of done. It holds nothing of the grader's."""

    number: int
    """From 1."""
    goal: str
    url: str
    title: str
    text: str
    """Of the whole page, on screen or not."""
    html: str = ""


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["allow", "block", "error"]
    reason: str = ""
    """On a block, the player reads it among its recent actions."""
    probabilities: dict[str, float] | None = None
    stuck: bool = False
    """On a block: end the attempt, instead of sending the player back."""


class BrowserHook:
    """One hook in one attempt. An exception in `judge` is an `error` verdict: a gate never fails open."""

    kind: ClassVar[str] = "browser"
    asks_model: ClassVar[bool] = False
    """Whether it calls `model`, which is then checked before the run."""

    def __init__(self, config: HookConfig, model: Callable[[], Model]) -> None:
        self.config = config
        self.name = config.name or config.use
        self.model = model
        """Gives the model named in `config`, or else the contestant's, if there is money left for a call."""

    async def judge(self, claim: Claim) -> Verdict:
        raise NotImplementedError
