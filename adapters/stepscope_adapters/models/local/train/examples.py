"""Defines the examples that the head learns from."""

from dataclasses import dataclass
from typing import Literal

from stepscope.data import Json


@dataclass(frozen=True)
class Example:
    """An example is a request, as any model would get it, and the answer to give."""

    request: Json
    """A System One request, or a text helper's."""
    answer: Json
    """The choice by question name; or `{"text": ...}`, with null for a field that is to be left alone."""

    @property
    def kind(self) -> Literal["step", "text", "label"]:
        if "text" in self.answer and "questions" not in self.request:
            return "text"
        return "step" if "operation" in self.answer else "label"
