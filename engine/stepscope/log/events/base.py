"""What every event has, and how one is read from the log."""

import time
from typing import ClassVar, Self

from pydantic import Field

from stepscope.data import Data

_TYPES: dict[str, type["Event"]] = {}


class Event(Data):
    type: ClassVar[str]
    at: float = Field(default_factory=time.time)
    """Unix time."""
    removed: dict[str, list[str]] = Field(default_factory=dict, exclude_if=lambda notes: not notes)
    """Notes on the keys that were removed from its texts and blobs. They hold names, and no value."""
    masked: bool = Field(default=False, exclude_if=lambda masked: not masked)
    """It is in a copy that left the store, and passwords were masked in it."""

    def now(self) -> Self:
        return self.model_copy(update={"at": time.time()})

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: object) -> None:
        if "type" in vars(cls):
            _TYPES[cls.type] = cls


def parse(name: str, data: str) -> Event:
    return _TYPES[name].model_validate_json(data)


class AttemptEvent(Event):
    """`Attempt.emit` fills in these three fields."""

    attempt_id: str = ""
    step: int = 0
    """The step under way, from 1; 0 before the first."""
    clock: float = 0
    """The attempt's seconds so far, less pacing and our own waiting."""
