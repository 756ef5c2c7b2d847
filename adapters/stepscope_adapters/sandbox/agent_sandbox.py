"""Starts an outside agent's own process beside a workspace, with the machine's network or with one port."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from stepscope.errors import Fault
from stepscope.kinds.coding.workspace import Serve
from stepscope_adapters.sandbox import cache, process
from stepscope_adapters.sandbox.command_limits import CommandLimits
from stepscope_adapters.sandbox.disk_limit import Share

_PORT_INSIDE = 4810  # each sandbox has a loopback of its own, so it is always free

# A socket stays in the network that it was made in. This one is made inside and handed out to the engine.
_LISTEN = f"""
import os, signal, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as engine:
    socket.send_fds(engine, [b"."], [(port := socket.create_server(("127.0.0.1", {_PORT_INSIDE}))).fileno()])
for number in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(number, signal.SIG_DFL)
os.execvp(sys.argv[2], sys.argv[2:])
"""


class BubblewrapAgentSandbox:
    """`BubblewrapAgentSandbox` starts an outside agent's process. Without confinement its port is this
    machine's.
    """

    def __init__(
        self,
        confinement: Sequence[str],
        cwd: Callable[[], Path],
        home: Path,
        variables: dict[str, str],
        serve: Serve | None,
        share: Share,
    ) -> None:
        self._confinement, self._cwd, self._serve, self._share = confinement, cwd, serve, share
        self._serving = AsyncExitStack()
        self.home, self.variables = home, variables
        self.port = _PORT_INSIDE if serve else None

    async def __aenter__(self) -> "BubblewrapAgentSandbox":
        if self._serve and not self._confinement:
            listener = socket.create_server(("127.0.0.1", 0))
            self.port = listener.getsockname()[1]
            await self._serving.enter_async_context(self._serve(listener))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._serving.aclose()

    @asynccontextmanager
    async def start(
        self, command: str, variables: Mapping[str, str], *, apart: bool = False
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        argv, fds = ["bash", "--norc", "-c", command], []
        serve = self._serve if self._confinement else None
        await self._share.begin()
        guard = CommandLimits(self._share)
        async with AsyncExitStack() as stack:
            if serve:
                ours, theirs = map(stack.enter_context, socket.socketpair())
                fds = [theirs.fileno()]
                argv = [str(cache.INTERPRETER), "-I", "-S", "-c", _LISTEN, str(fds[0]), *argv]
            running = await stack.enter_async_context(
                process.started(
                    [*self._confinement, *argv], self._cwd(), variables, apart=apart, fds=fds, guard=guard
                )
            )
            if serve:
                theirs.close()
                # None arrives if the sandbox cannot start, and then the process says why.
                for fd in await _handed_out(ours):
                    await stack.enter_async_context(serve(socket.socket(fileno=fd)))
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
