"""This module defines the keys of the `[models]` tables of the model APIs behind HTTP."""

from typing import Annotated

from pydantic import Strict

from stepscope.suite.models import ServerConfig
from stepscope.suite.section import Amount, Count, Text


class DecisionApiConfig(ServerConfig):
    """This is the table of an API that takes a state and questions."""

    text_only: bool | None = None
    """Send instructions as a string, and not as an object."""


class ChatApiConfig(ServerConfig):
    """This is the table of a chat API."""

    max_tokens: Count | None = None
    temperature: Amount | None = None
    reasoning_effort: Text | None = None
    vision: Annotated[bool, Strict()] | None = None

    @property
    def sees(self) -> bool:
        return bool(self.vision)


class ChatCompletionsConfig(ChatApiConfig):
    """This is the table of Chat Completions, the one chat API that takes a seed."""

    seed: int | None = None
