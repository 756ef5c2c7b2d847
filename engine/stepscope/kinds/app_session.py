"""This module gives an attempt its task's app, and stores what the app prints."""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from stepscope import plugins
from stepscope.attempt.apps import AppFailed, OpenApp
from stepscope.attempt.context import AttemptContext
from stepscope.data import Blob
from stepscope.errors import Fault
from stepscope.log import events as ev
from stepscope.suite.schema import TaskWithApp

KEPT_BYTES = 200_000
_QUOTED_LINES, _QUOTED_CHARACTERS = 20, 2000


class AppLog:
    """An app's log keeps the end of what the app prints."""

    def __init__(self) -> None:
        self._end, self._size = bytearray(), 0

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._end += chunk
        del self._end[:-KEPT_BYTES]

    def text(self) -> str:
        left_out = self._size - len(self._end)
        note = f"[the first {left_out:,} bytes are left out]\n" if left_out else ""
        return note + self._end.decode(errors="replace")


@asynccontextmanager
async def serving(attempt: AttemptContext, task: TaskWithApp) -> AsyncIterator[None]:
    """In the block, `attempt.app` is the task's app in a fresh state, if it has one. Raises `Fault`."""
    if task.app is None or (table := task.app_table) is None:
        yield
        return
    open_app: OpenApp = plugins.load("environments", "app")
    table = table.model_copy(update=attempt.secrets.filled({"env": table.env}))
    table = table.model_copy(update={"url": table.url and attempt.secrets.in_url(table.url)})
    log, stack = AppLog(), AsyncExitStack()
    try:
        with attempt.clock.paused():
            opening = open_app(table, _environment(attempt), log.add)
            attempt.app = await stack.enter_async_context(opening)
        yield
    except AppFailed as failed:
        raise Fault(f"app {task.app} {failed}{_quoted(attempt.without_keys(log.text()))}") from failed
    finally:
        attempt.app = None
        with attempt.clock.paused():
            await stack.aclose()
        if text := log.text():
            attempt.emit(ev.AppLogged(app=task.app, log=Blob.of(text)))


def _environment(attempt: AttemptContext) -> dict[str, str]:
    """An app may give the agent a terminal, so it gets no model's key."""
    models = attempt.suite.models.values()
    passed = {name: os.environ.get(name, "") for config in models for name in config.passed_variables}
    keys = {config.api_key_env for config in models}
    keys |= {name for name, value in passed.items() if attempt.without_keys(value) != value}
    inherited = {name: value for name, value in os.environ.items() if name not in keys}
    # `python` is then found also where stepscope's own environment is not activated.
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
    return inherited | {"PATH": path, "STEPSCOPE_PYTHON": sys.executable}


def _quoted(log: str) -> str:
    end = "\n".join(log.strip().splitlines()[-_QUOTED_LINES:])[-_QUOTED_CHARACTERS:]
    return f". Its log ends:\n{end}" if end else ""
