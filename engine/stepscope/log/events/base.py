"""This module defines the base classes of events."""

import re
import time
from operator import not_
from typing import ClassVar, Self

from pydantic import Field

from stepscope.data import Data

BUILT_IN: dict[str, type["Event"]] = {}
"""This version's own event classes, by their stored type."""


class Event(Data):
    """An event is one immutable entry in a run's log."""

    type: ClassVar[str]
    """The event's name in the log."""
    at: float = Field(default_factory=time.time)
    """Unix time."""
    removed: dict[str, list[str]] = Field(default_factory=dict, exclude_if=not_)
    """Notes on the keys that were removed from its texts and blobs. They hold names, and no value."""
    masked: bool = Field(default=False, exclude_if=not_)
    """It is in a copy that left the store, and passwords were masked in it."""

    def now(self) -> Self:
        return self.model_copy(update={"at": time.time()})

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: object) -> None:
        name = vars(cls).get("type")
        if not isinstance(name, str):
            return
        if cls.__module__.startswith(f"{__package__}."):
            BUILT_IN[name] = cls
        elif name in BUILT_IN or not re.fullmatch(r"[a-z][a-z_]{0,39}", name):
            raise TypeError(f"{cls.__name__}.type: {name!r} must be a new name of up to 40 letters a-z and _")


class AttemptEvent(Event):
    """`AttemptEvent` is an event of one attempt. `AttemptContext.emit` fills in these three fields."""

    attempt_id: str = ""
    step: int = 0
    """The step under way, from 1; 0 before the first."""
    clock: float = 0
    """The attempt's seconds so far, less pacing and our own waiting."""

    def __copy__(self) -> Self:
        """Every event is copied to fill these in, and pydantic's own copy takes three times as long."""
        if self.__pydantic_private__ or self.__pydantic_extra__ is not None:
            return super().__copy__()
        copy, assign = object.__new__(self.__class__), object.__setattr__
        assign(copy, "__dict__", self.__dict__.copy())
        assign(copy, "__pydantic_fields_set__", self.__pydantic_fields_set__.copy())
        assign(copy, "__pydantic_extra__", None)
        assign(copy, "__pydantic_private__", None)
        return copy
