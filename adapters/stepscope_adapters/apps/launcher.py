"""This module opens a task's app in the way that its table asks for."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager

from stepscope.attempt.apps import RunningApp
from stepscope.suite.apps import App
from stepscope_adapters.apps.shared import SharedApp
from stepscope_adapters.apps.started import StartedApp


def open_app(
    app: App, environment: Mapping[str, str], on_output: Callable[[bytes], None]
) -> AbstractAsyncContextManager[RunningApp]:
    return (StartedApp if app.start else SharedApp).open(app, environment, on_output)
