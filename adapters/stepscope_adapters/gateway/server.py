"""Serves the HTTP requests that are Claude Code's only way out of its sandbox."""

import asyncio
import secrets
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from aiohttp import web

from stepscope.attempt.suspension import monotonic
from stepscope.data import to_json
from stepscope_adapters.system import http_server

MAX_REQUEST_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Request:
    """A request has been read in full before a handler gets it. Its headers have lower-case names."""

    target: str
    """The path and the query, without the server's secret."""
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Response:
    """A response is a handler's whole answer."""

    body: bytes
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=lambda: {"content-type": "application/json"})

    @classmethod
    def error(cls, status: int, message: str) -> "Response":
        return cls(to_json({"type": "error", "error": {"type": "api_error", "message": message}}), status)


Handler = Callable[[Request], Awaitable[Response]]


class ProxyServer:
    """The server of one attempt passes each POST to its path's handler, and cancels it if the client goes."""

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

    def serve(self, listener: socket.socket) -> AbstractAsyncContextManager[None]:
        return http_server.serve(self._respond, listener)

    async def aclose(self) -> None:
        """Stop the handlers, and let each record what it has."""
        self._closed = True
        for work in self._working:
            work.cancel()
        await asyncio.gather(*self._working, return_exceptions=True)

    async def _respond(self, request: web.BaseRequest) -> web.Response:
        if answer := await self._answer(request):
            response = web.Response(body=answer.body, status=answer.status, headers=answer.headers)
            response.force_close()
            return response
        # Any reply would be taken for the API's, so the client gets none.
        if request.transport:
            request.transport.abort()
        return web.Response()

    async def _answer(self, request: web.BaseRequest) -> Response | None:
        secret, target = request.raw_path[: len(self.secret)], request.raw_path[len(self.secret) :]
        handler = self._handlers.get(target.partition("?")[0]) if request.method == "POST" else None
        if handler is None or not secrets.compare_digest(
            secret.encode(errors="replace"), self.secret.encode()
        ):
            return Response.error(404, "there is nothing here")
        if (body := await _body(request)) is None:
            return Response.error(
                413, f"the request is larger than {MAX_REQUEST_BYTES // 2**20} MB, the limit"
            )
        if self.trouble or self._closed:
            return None
        headers = {name.decode().lower(): value.decode("latin-1") for name, value in request.raw_headers}
        work = asyncio.ensure_future(handler(Request(target, headers, body)))
        self._working.add(work)
        work.add_done_callback(self._finished)
        try:
            await asyncio.wait([work])
        finally:
            work.cancel()
        return None if work.cancelled() or work.exception() else work.result()

    def _finished(self, work: asyncio.Future[Response]) -> None:
        self._working.discard(work)
        self._last_used = monotonic()
        if not work.cancelled() and isinstance(error := work.exception(), Exception):
            self.trouble = self.trouble or error


async def _body(request: web.BaseRequest) -> bytes | None:
    """None if it is too large. One that states its length is refused unread."""
    if (request.content_length or 0) > MAX_REQUEST_BYTES:
        return None
    body = bytearray()
    async for chunk in request.content.iter_any():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            return None
    return bytes(body)
