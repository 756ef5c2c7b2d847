"""Runs an aiohttp handler on a listening socket. Every HTTP server of stepscope starts here.

aiohttp is slow to import, so import this module only where a server is needed.
"""

import asyncio
import logging
import socket
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError

RequestHandler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

HOST = "127.0.0.1"
_BACKLOG = 256  # Many attempts load their pages at once.
_MAX_LINE_BYTES = 2**16
_GRACE_SECONDS = 0.01  # aiohttp takes zero to mean no limit.


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A client that hangs up is not worth logging, and the error about a malformed request may quote a
    key.
    """
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, OSError | HttpProcessingError | web.RequestPayloadError)


_errors = logging.getLogger(__name__)
_errors.addFilter(_is_our_fault)


def listen(port: int = 0) -> socket.socket:
    """Return a listening socket on loopback, by default on a free port. Raises OSError."""
    return socket.create_server((HOST, port), backlog=_BACKLOG)


@asynccontextmanager
async def serve(handler: RequestHandler, listener: socket.socket) -> AsyncIterator[None]:
    """Serve on the running loop until the block ends, and then close the socket and every connection.

    A handler is cancelled if its client hangs up. It gets the body as it was sent, compressed or not.
    There is no access log, since a path or a query may hold a key.
    """
    server = web.Server(
        handler,
        access_log=None,
        logger=_errors,
        handler_cancellation=True,
        auto_decompress=False,
        max_line_size=_MAX_LINE_BYTES,
        max_field_size=_MAX_LINE_BYTES,
    )
    runner = web.ServerRunner(server, shutdown_timeout=_GRACE_SECONDS)
    with listener:
        await runner.setup()
        try:
            await web.SockSite(runner, listener, backlog=_BACKLOG).start()
            yield
        finally:
            await runner.cleanup()


class BackgroundServer:
    """`BackgroundServer` serves on loopback from its own thread, so it answers however busy its owner is."""

    def __init__(self, handler: RequestHandler, port: int = 0) -> None:
        listener = listen(port)
        self.server_address: tuple[str, int] = listener.getsockname()
        self.origin = f"http://{HOST}:{self.server_address[1]}"
        self._closed = Future[None]()
        self._thread = threading.Thread(target=asyncio.run, args=(self._run(handler, listener),), daemon=True)
        self._thread.start()

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_result(None)
        self._thread.join()

    async def _run(self, handler: RequestHandler, listener: socket.socket) -> None:
        async with serve(handler, listener):
            await asyncio.wrap_future(self._closed)
