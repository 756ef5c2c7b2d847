"""This module defines a second model's answer to one stored decision."""

from typing import Literal

from stepscope.data import Data
from stepscope.log.events import Decided

Trouble = Literal["refused", "too_large", "malformed", "unavailable"]


class Opinion(Data):
    """An opinion is a second model's decision, or why there is none, with what it cost."""

    model: str
    decided: Decided | None = None
    trouble: Trouble | None = None
    """Why there is no decision. With neither, the model has yet to answer."""
    detail: str = ""
    seconds: float | None = None
    """The time of the requests that were answered; None if none was."""
    requests: int = 0
    known_cost_usd: float = 0
    unknown_costs: int = 0
    estimated_cost_usd: float = 0
    """What a money limit charges for the requests whose replies were lost."""
    unpriced: bool = False
    """An answer came whose cost is unknown."""
    input_tokens: int | None = 0
    output_tokens: int | None = 0

    @property
    def cost_usd(self) -> float | None:
        return None if self.unknown_costs else self.known_cost_usd
