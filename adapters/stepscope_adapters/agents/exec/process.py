"""Starts a program under its supervisor, with the user's terminal and signals if it is attached.

A program that stepscope stops gets SIGTERM, and SIGKILL three seconds later, and so does all that it started.
After a normal exit only daemons live on. If stepscope is killed, its run is stored as `interrupted`: at
once while the program runs, and otherwise by the next `exec` on that store at the latest.
"""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import termios
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress

from stepscope.errors import Fault
from stepscope.models.services import Services
from stepscope.runs.engine_options import ExecOptions
from stepscope_adapters.agents.exec import supervisor
from stepscope_adapters.agents.exec.streams import Streams


class RunningProgram:
    """This is the engine's end of the line to the supervisor."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._modes = termios.tcgetattr(0) if _has_keyboard() else None
        self.exit = asyncio.create_task(self._status(reader))
        """Its status is as a shell gives it, with 128 added to a signal's number."""

    def tell(self, message: object) -> None:
        self._writer.write(json.dumps(message).encode() + b"\n")

    async def stop(self) -> None:
        """Return once the program has exited. One that had to be stopped may have left the terminal raw."""
        if self.exit.done():
            return
        self.tell(supervisor.STOP)
        await asyncio.wait([self.exit])
        if self._modes and _has_keyboard():
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, self._modes)

    def pass_on(self, number: int) -> None:
        """The terminal sends its keys to the whole foreground group, so the program has had those."""
        if not (_foreground_group() == os.getpgrp() and any(map(os.isatty, range(3)))):
            self.tell(number)

    @staticmethod
    async def _status(reader: asyncio.StreamReader) -> int:
        answer = json.loads(await reader.readline() or '{"error": "the process that watched it has died"}')
        if "error" in answer:
            raise Fault(f"the command could not be run: {answer['error']}")
        return int(answer["status"])


@asynccontextmanager
async def started(
    options: ExecOptions, environment: Mapping[str, str], streams: Streams, services: Services
) -> AsyncIterator[RunningProgram]:
    """Leaving the block stops the program. Until `services` close, the supervisor guards the run's record."""
    ours, theirs = socket.socketpair()
    # Only the foreground group may read the terminal. With one group, Ctrl-Z also stops both as one job.
    shares_terminal = options.attached and _foreground_group() is not None
    reader, writer = await asyncio.open_connection(sock=ours)
    with theirs:
        theirs.set_inheritable(True)
        parent = subprocess.Popen(
            # -P: a file in the user's folder must not be imported in place of a library.
            [sys.executable, "-P", "-m", supervisor.__name__, str(theirs.fileno())],
            stdout=streams.stdout,
            stderr=streams.stderr,
            close_fds=not options.attached,  # A shell may have opened more for the program, as with <(...).
            pass_fds=[] if options.attached else [theirs.fileno()],
            process_group=0,
        )
    program, loop = RunningProgram(reader, writer), asyncio.get_running_loop()
    order = {
        "argv": options.argv,
        "environment": environment,
        "db": str(options.db),
        "run_id": options.run_id,
    }
    program.tell(order | {"group": os.getpgrp() if shares_terminal else 0})
    for number in (signal.SIGINT, signal.SIGQUIT) if options.attached else ():
        loop.add_signal_handler(number, program.pass_on, number)

    @asynccontextmanager
    async def supervised() -> AsyncIterator[None]:
        with closing(writer):
            try:
                yield
            finally:
                program.tell(supervisor.GOODBYE)
                await asyncio.to_thread(parent.wait)

    try:
        await services.shared(supervisor.__name__, supervised)
        yield program
    finally:
        await program.stop()


def _has_keyboard() -> bool:
    return os.isatty(0) and _foreground_group() == os.getpgrp()


def _foreground_group() -> int | None:
    """None without a terminal."""
    with suppress(OSError), open(os.ctermid(), "rb", buffering=0) as terminal:  # noqa: PTH123
        return os.tcgetpgrp(terminal.fileno())
    return None
