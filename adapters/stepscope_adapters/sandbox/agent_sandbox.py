"""Starts an outside agent's own process beside a workspace, with the machine's network or with one door."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path

from stepscope.errors import Fault
from stepscope.kinds.coding.workspace import Serve
from stepscope_adapters.sandbox import cache, process
from stepscope_adapters.sandbox.command_limits import CommandLimits
from stepscope_adapters.sandbox.disk_limit import Share

_PORT_INSIDE = 4810  # each sandbox has a loopback of its own, so it is always free

# A socket stays in the network that it was made in. This one is made inside and handed out to the engine.
_OPEN_DOOR = f"""
import os, signal, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as engine:
    socket.send_fds(engine, [b"."], [(door := socket.create_server(("127.0.0.1", {_PORT_INSIDE}))).fileno()])
for number in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(number, signal.SIG_DFL)
os.execvp(sys.argv[2], sys.argv[2:])
"""


class BubblewrapAgentSandbox:
    def __init__(
        self,
        confinement: Sequence[str],
        cwd: Callable[[], Path],
        home: Path,
        variables: dict[str, str],
        door: Serve | None,
        share: Share,
    ) -> None:
        self._confinement, self._cwd, self._door, self._share = confinement, cwd, door, share
        self._server: asyncio.Server | None = None
        self.home, self.variables = home, variables
        self.port = _PORT_INSIDE if door else None

    async def __aenter__(self) -> "BubblewrapAgentSandbox":
        if self._door and not self._confinement:
            self._server = await asyncio.start_server(self._door, "127.0.0.1", 0)
            self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._server:
            self._server.close()

    @asynccontextmanager
    async def start(
        self, command: str, variables: Mapping[str, str], *, apart: bool = False
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        argv, fds = ["bash", "--norc", "-c", command], []
        door = self._door if self._confinement else None
        await self._share.begin()
        guard = CommandLimits(self._share)
        async with AsyncExitStack() as stack:
            if door:
                ours, theirs = map(stack.enter_context, socket.socketpair())
                fds = [theirs.fileno()]
                argv = [str(cache.INTERPRETER), "-I", "-S", "-c", _OPEN_DOOR, str(fds[0]), *argv]
            running = await stack.enter_async_context(
                process.started(
                    [*self._confinement, *argv], self._cwd(), variables, apart=apart, fds=fds, guard=guard
                )
            )
            if door:
                theirs.close()
                # None arrives if the sandbox cannot start, and then the process says why.
                for fd in await _handed_out(ours):
                    server = await asyncio.start_server(door, sock=socket.socket(fileno=fd))
                    stack.enter_context(closing(server))
            yield running
            if guard.stopped and running.returncode:
                raise Fault(f"the agent was stopped {guard.stopped}")


async def _handed_out(channel: socket.socket) -> list[int]:
    loop, arrived = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(channel, arrived.set)
    try:
        await arrived.wait()
    finally:
        loop.remove_reader(channel)
    return socket.recv_fds(channel, 1, 1)[1]
