"""The HTTP server that is Claude Code's only way out of its sandbox."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import h11

from stepscope.attempt.suspension import monotonic
from stepscope.data import to_json

_MAX_REQUEST = 64 * 2**20


@dataclass(frozen=True)
class Request:
    target: str
    """The path and the query, without the door's secret."""
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Response:
    body: bytes
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=lambda: {"content-type": "application/json"})

    @classmethod
    def error(cls, status: int, message: str) -> "Response":
        return cls(to_json({"type": "error", "error": {"type": "api_error", "message": message}}), status)


Handler = Callable[[Request], Awaitable[Response]]


class ProxyServer:
    """One request per connection. A handler is cancelled if its client hangs up."""

    def __init__(self, handlers: Mapping[str, Handler]) -> None:
        self._handlers = handlers
        self._working: set[asyncio.Future[Response]] = set()
        self._last_used = monotonic()
        self._closed = False
        self.secret = f"/{secrets.token_urlsafe(24)}"
        """What every path must start with. Without a sandbox, any program on this machine can connect."""
        self.trouble: Exception | None = None
        """The first exception of a handler. It is for the attempt, and nothing more is served after it."""

    @property
    def idle_seconds(self) -> float:
        return 0 if self._working else monotonic() - self._last_used

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = h11.Connection(h11.SERVER)
        try:
            with suppress(h11.ProtocolError, ConnectionError):
                request = await _read(connection, reader)
                if request and (response := await self._answer(request, reader)):
                    framing = {"content-length": str(len(response.body)), "connection": "close"}
                    head = h11.Response(
                        status_code=response.status, headers=[*response.headers.items(), *framing.items()]
                    )
                    for part in (head, h11.Data(response.body), h11.EndOfMessage()):
                        writer.write(connection.send(part) or b"")
                    await writer.drain()
        finally:
            writer.close()

    async def aclose(self) -> None:
        """Stop the handlers, and let each record what it has."""
        self._closed = True
        for work in self._working:
            work.cancel()
        await asyncio.gather(*self._working, return_exceptions=True)

    async def _answer(self, request: Request, reader: asyncio.StreamReader) -> Response | None:
        if self.trouble or self._closed:
            return None
        secret, target = request.target[: len(self.secret)], request.target[len(self.secret) :]
        handler = self._handlers.get(target.partition("?")[0])
        if handler is None or not secrets.compare_digest(secret, self.secret):
            return Response.error(404, "there is nothing here")
        work = asyncio.ensure_future(handler(Request(target, request.headers, request.body)))
        gone = asyncio.ensure_future(_hung_up(reader))
        gone.add_done_callback(lambda _: work.cancel())
        self._working.add(work)
        try:
            await asyncio.wait([work])
            return None if work.cancelled() else work.result()
        except Exception as error:
            self.trouble = self.trouble or error
            return None
        finally:
            gone.cancel()
            self._working.discard(work)
            self._last_used = monotonic()


async def _hung_up(reader: asyncio.StreamReader) -> None:
    with suppress(ConnectionError):
        while await reader.read(4096):
            pass


async def _read(connection: h11.Connection, reader: asyncio.StreamReader) -> Request | None:
    target, headers, body = "", {}, bytearray()
    while len(body) <= _MAX_REQUEST:
        match connection.next_event():
            case h11.Request(method=b"POST") as head:
                target = head.target.decode()
                headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
            case h11.Data(data=data):
                body += data
            case h11.EndOfMessage():
                return Request(target, headers, bytes(body))
            case h11.ConnectionClosed():
                break
            case h11.NEED_DATA:
                connection.receive_data(await reader.read(2**16))
    return None
