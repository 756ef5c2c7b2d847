"""This module defines the interface to a task's app: the entry point `app` in `stepscope.environments`."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol

from stepscope.suite.apps import App


class AppFailed(Exception):
    """An app did not come up, or could not be reset. The message goes on from the app's name."""


class RunningApp(Protocol):
    """A running app answers at `url`, and no other attempt uses it meanwhile."""

    url: str
    """With no final slash."""
    state: Path | None
    """The folder with its data. A shared app has none."""
    variables: dict[str, str]
    """What a command needs to reach it: `APP_URL`, its `env`, and `PORT` and `STATE` if it was started."""

    async def failure(self) -> str | None:
        """How the app has failed since it came up, in words that go on from its name."""


OpenApp = Callable[[App, Mapping[str, str], Callable[[bytes], None]], AbstractAsyncContextManager[RunningApp]]
"""Takes an app, its environment and a reader of its output. It starts or resets the app, and waits until it
answers or raises `AppFailed`. Leaving the block ends every process of an app that was started."""
