"""This module takes an app that runs already for one attempt, and resets it."""

import asyncio
import fcntl
import os
import signal
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO

import platformdirs

from stepscope.attempt.apps import AppFailed
from stepscope.data import sha256
from stepscope.suite.apps import App, site_of
from stepscope_adapters.apps import readiness

_POLL_SECONDS = 0.05


class SharedApp:
    """`SharedApp` is an app that outlives the run, and that this user's attempts take turns on."""

    state: Path | None = None

    def __init__(self, app: App) -> None:
        self.url = (app.url or "").rstrip("/")
        self.variables = app.env | {"APP_URL": self.url}

    @classmethod
    @asynccontextmanager
    async def open(
        cls, app: App, environment: Mapping[str, str], on_output: Callable[[bytes], None]
    ) -> AsyncIterator["SharedApp"]:
        running = cls(app)
        async with _turn(running.url):
            if app.reset:
                await _reset(app.reset, app, {**environment, **running.variables}, on_output)
            await readiness.wait_for(running.url, app)
            yield running

    async def failure(self) -> str | None:
        """Only its answers to the browser can tell."""
        return None


@asynccontextmanager
async def _turn(url: str) -> AsyncIterator[None]:
    """The lock is a file's, so that a fork or a `check` cannot reset the app under another run's attempt."""
    folder = platformdirs.user_cache_path("stepscope") / "apps"
    folder.mkdir(parents=True, exist_ok=True)
    name = sha256(site_of(url).encode())
    with (folder / f"{name}.lock").open("w") as turn:
        # Whoever is next holds a second lock, or a long run would take every turn.
        with (folder / f"{name}.next").open("w") as next_turn:
            await _lock(next_turn)
            await _lock(turn)
        yield


async def _lock(file: IO[str]) -> None:
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        await asyncio.sleep(_POLL_SECONDS)


async def _reset(
    command: str, app: App, variables: Mapping[str, str], on_output: Callable[[bytes], None]
) -> None:
    """A reset may start the app again. What it leaves running stays, so its output goes to no pipe."""
    with tempfile.TemporaryFile() as output:
        try:
            process = await asyncio.create_subprocess_exec(
                *("bash", "--norc", "-c", command),
                cwd=app.folder,
                env=variables,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise AppFailed(f"could not be reset: {error}") from error
        try:
            if status := await asyncio.wait_for(process.wait(), app.seconds):
                raise AppFailed(f"could not be reset: the command exited with status {status}")
        except TimeoutError:
            raise AppFailed(f"was not reset in {app.seconds:g} seconds") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
            output.seek(0)
            while chunk := output.read(2**16):
                on_output(chunk)
