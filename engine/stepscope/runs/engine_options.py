"""This module defines the options of one start of an engine. No suite sets them, and no store keeps them."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, Self

from pydantic import Field

from stepscope import plugins
from stepscope.data import Data
from stepscope.errors import BadInput
from stepscope.suite.models import Price

MAX_WORKERS = 256

_mqtt_password: str | None = None


class Publisher(Protocol):
    """A publisher sends runs to a broker. It is the entry point `mqtt` in `stepscope.environments`."""

    def __init__(self, options: "EngineOptions") -> None:
        """Raises `BadInput` for a faulty URL."""

    def publishing(
        self, db: Path, run_id: str, on_notice: Callable[[str], None]
    ) -> AbstractContextManager[None]:
        """Publish the run during the block."""


class ExecOptions(Data):
    """These options say what `stepscope exec` runs, and for which run."""

    arguments: list[str] = Field(repr=False)
    """In hex, since they need not be text. They may hold a key."""
    attached: bool
    """The program has the engine's own streams and terminal."""
    price: Price | None
    added_variables: list[str]
    """The engine's variables that the user did not set."""
    db: Path
    run_id: str

    @property
    def argv(self) -> list[str]:
        return [os.fsdecode(bytes.fromhex(word)) for word in self.arguments]


class EngineOptions(Data):
    """These options say where an engine makes its attempts, and where it publishes them."""

    sandbox: bool = True
    cluster: str | None = None
    """A Dask scheduler's address, or `local`."""
    workers: int = 2
    """How many workers `local` starts."""
    mqtt: str | None = Field(default=None, repr=False)
    """The broker's URL. It may hold a login."""
    mqtt_password: str | None = Field(default=None, repr=False)
    """For a URL that holds none."""
    remote_steering: bool = False
    """Whether watchers on the broker may hold and override."""
    program: ExecOptions | None = None
    """It plays the run's one attempt."""

    @classmethod
    def checked(
        cls,
        *,
        sandbox: bool,
        mqtt: str | None,
        remote_steering: bool,
        cluster: str | None,
        workers: int | None,
    ) -> Self:
        """The options as a user gave them. Raises `BadInput`, before anything is stored."""
        if remote_steering and mqtt is None:
            raise BadInput("--remote-steering needs --mqtt")
        if workers is not None and cluster != "local":
            raise BadInput("--workers needs --cluster local")
        if workers is not None and workers not in range(1, MAX_WORKERS + 1):
            raise BadInput(f"--workers must be a whole number from 1 to {MAX_WORKERS}")
        options = cls(
            sandbox=sandbox,
            cluster=cluster,
            workers=workers or HERE.workers,
            mqtt=mqtt,
            mqtt_password=None if mqtt is None else take_mqtt_password(),
            remote_steering=remote_steering,
        )
        if mqtt is not None:
            options.publisher()  # It refuses a faulty URL.
        return options

    def publisher(self) -> Publisher:
        found: type[Publisher] = plugins.load("environments", "mqtt")
        return found(self)


def take_mqtt_password() -> str | None:
    """Take the password out of the environment, so that no task's command inherits it, and keep it."""
    global _mqtt_password
    _mqtt_password = os.environ.pop("STEPSCOPE_MQTT_PASSWORD", _mqtt_password)
    return _mqtt_password


HERE = EngineOptions()
