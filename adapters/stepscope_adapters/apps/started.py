"""This module starts an app for one attempt, on a port and a state folder of its own."""

import asyncio
import shutil
import stat
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from stepscope.attempt.apps import AppFailed
from stepscope.suite.apps import App
from stepscope_adapters.apps import ports, readiness, supervisor
from stepscope_adapters.system import temporary_folders
from stepscope_adapters.system.threads import in_thread

# A server that is dying has closed its connections a moment before its exit is known.
_EXIT_SECONDS = 0.2


class StartedApp:
    """`StartedApp` is an app whose processes, port and state belong to one attempt."""

    _process: asyncio.subprocess.Process

    def __init__(self, app: App, port: int, state: Path) -> None:
        self.url = f"http://{ports.HOST}:{port}"
        self.state: Path | None = state
        self.variables = app.env | {"APP_URL": self.url, "PORT": str(port), "STATE": str(state)}

    @classmethod
    @asynccontextmanager
    async def open(
        cls, app: App, environment: Mapping[str, str], on_output: Callable[[bytes], None]
    ) -> AsyncIterator["StartedApp"]:
        async with AsyncExitStack() as stack:
            state = await stack.enter_async_context(temporary_folders.folder("stepscope-app-")) / "state"
            await in_thread(partial(_fill, state, app.seed))
            running = cls(app, stack.enter_context(ports.reserved()), state)
            # Many servers read HOST, and Python would keep its log back in a buffer.
            variables = {**environment, "HOST": ports.HOST, "PYTHONUNBUFFERED": "1", **running.variables}
            running._process = await stack.enter_async_context(_supervised(app, variables, on_output))
            await running._come_up(app)
            yield running

    async def failure(self) -> str | None:
        exiting = asyncio.ensure_future(self._process.wait())
        await asyncio.wait([exiting], timeout=_EXIT_SECONDS)
        exiting.cancel()
        return None if self._process.returncode is None else f"exited with status {self._process.returncode}"

    async def _come_up(self, app: App) -> None:
        answering = asyncio.ensure_future(readiness.wait_for(self.url, app))
        exiting = asyncio.ensure_future(self._process.wait())
        try:
            await asyncio.wait([answering, exiting], return_when=asyncio.FIRST_COMPLETED)
            if not answering.done():
                raise AppFailed(f"exited with status {exiting.result()} before it answered on $PORT")
            answering.result()
        finally:
            answering.cancel()
            exiting.cancel()
            await asyncio.gather(answering, exiting, return_exceptions=True)


@asynccontextmanager
async def _supervised(
    app: App, variables: Mapping[str, str], on_output: Callable[[bytes], None]
) -> AsyncIterator[asyncio.subprocess.Process]:
    try:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-E", "-P", supervisor.__file__, app.start or ""),
            cwd=app.folder,
            env=variables,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise AppFailed(f"could not be started: {error}") from error

    async def follow() -> None:
        while process.stdout and (chunk := await process.stdout.read(2**16)):
            on_output(chunk)
        await process.wait()

    following = asyncio.create_task(follow())
    try:
        yield process
    finally:
        assert process.stdin
        process.stdin.close()
        await asyncio.wait([following], timeout=3 * supervisor.GRACE_SECONDS)
        following.cancel()


def _fill(state: Path, seed: Path | None) -> None:
    """Links are followed, since attempts would otherwise share what they lead to."""
    if seed is None:
        state.mkdir()
        return
    try:
        shutil.copytree(seed, state, ignore_dangling_symlinks=True)
    except OSError as error:
        raise AppFailed(f"could not get a copy of its seed: {error}") from error
    for path in (state, *state.rglob("*")):  # A seed may be read-only, to keep it safe.
        path.chmod(path.stat().st_mode | stat.S_IWUSR)
