"""Serves the HTTP requests of one attempt's agent, which are often its only way out of its sandbox."""

import asyncio
import gzip
import io
import secrets
import socket
import sys
import zlib
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

from aiohttp import web

from stepscope.attempt.suspension import monotonic
from stepscope_adapters.gateway.response import Request, Response
from stepscope_adapters.system import http_server

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

T = TypeVar("T")

MAX_REQUEST_BYTES = 64 * 2**20
_FILL_EVERY_SECONDS = 0.2
KEY_HEADERS = ("authorization", "x-api-key", "api-key")
# TypeSafe's SDK compresses by default.
_UNPACKERS: dict[str, Callable[[io.BytesIO], io.BufferedIOBase]] = {"gzip": gzip.open, "zstd": zstd.ZstdFile}


class TokenServer:
    """This server passes each request that has its token to a handler, which a hang-up cancels."""

    def __init__(self, handler: Callable[[Request], Coroutine[Any, Any, Response]]) -> None:
        self._handler = handler
        self._working: set[asyncio.Task[Any]] = set()
        self._last_used = monotonic()
        self.token = f"stepscope-{secrets.token_hex(20)}"
        """It is sent as the key, or starts the path. Without a sandbox, any local program can connect."""
        self.trouble: Exception | None = None
        """The first exception of any work. It is for the attempt, and nothing more is served after it."""
        self.stopped = asyncio.Event()
        """Nothing is served once this is set, which `trouble` does."""

    @property
    def idle_seconds(self) -> float:
        return 0 if self._working else monotonic() - self._last_used

    def serve(self, listener: socket.socket) -> AbstractAsyncContextManager[None]:
        return http_server.serve(self._respond, listener)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Do work that lasts beyond its request, until it ends or is cancelled."""
        task = asyncio.create_task(work)
        self._working.add(task)
        task.add_done_callback(self._finished)
        return task

    async def cancel_work(self) -> None:
        """Stop all work, and let each record what it has."""
        for task in self._working:
            task.cancel()
        await asyncio.gather(*self._working, return_exceptions=True)

    async def _respond(self, request: web.BaseRequest) -> web.StreamResponse:
        if (reply := await self._answer(request)) is None:
            return _hang_up(request)
        try:
            return await _deliver(request, reply)
        except BaseException:
            reply.abandon()
            raise

    async def _answer(self, request: web.BaseRequest) -> Response | None:
        headers = {name.decode().lower(): value.decode("latin-1") for name, value in request.raw_headers}
        _, first, *rest = request.raw_path.split("/", 2) if "/" in request.raw_path else ("", "")
        in_path = self._is_token(first)
        keys = [name for name in KEY_HEADERS if self._is_token(headers.get(name, "").rpartition(" ")[2])]
        if not (in_path or keys):
            return Response.error(
                401, "the key is not this attempt's token; send the one in the key's variable"
            )
        body, encoding = await _body(request), headers.pop("content-encoding", "identity").lower()
        if body and encoding != "identity":
            try:
                with _UNPACKERS[encoding](io.BytesIO(body)) as unpacked:
                    body = unpacked.read(MAX_REQUEST_BYTES + 1)
            except (KeyError, OSError, EOFError, zlib.error, zstd.ZstdError):
                return Response.error(415, "a request must be plain, or whole in gzip or zstd")
        if body is None or len(body) > MAX_REQUEST_BYTES:
            return Response.error(413, f"the request is larger than {MAX_REQUEST_BYTES >> 20} MB, the limit")
        if self.stopped.is_set():
            return None
        target = f"/{''.join(rest)}" if in_path else request.raw_path
        others = {name: value for name, value in headers.items() if name not in keys}
        work = self.start(self._handler(Request(request.method, target, others, body)))
        try:
            await asyncio.wait([work])
        finally:
            work.cancel()
        return None if work.cancelled() or work.exception() else work.result()

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self.token.encode())

    def _finished(self, work: asyncio.Task[Any]) -> None:
        self._working.discard(work)
        self._last_used = monotonic()
        if not work.cancelled() and isinstance(error := work.exception(), Exception):
            self.trouble = self.trouble or error
            self.stopped.set()


async def _deliver(request: web.BaseRequest, reply: Response) -> web.StreamResponse:
    response, sent = web.StreamResponse(), 0

    async def write(data: bytes) -> None:
        if not response.prepared:
            response.headers.update(reply.headers)
            await response.prepare(request)
        await response.write(data)

    while not reply.ended:
        if sent < reply.released:
            pieces, sent = reply.pieces[sent : reply.released], reply.released
            await write(b"".join(pieces))
        elif reply.broken:
            return _hang_up(request)
        elif not await reply.changes_within(_FILL_EVERY_SECONDS) and reply.filler:
            await write(reply.filler)
    if not response.prepared:
        return web.Response(body=b"".join(reply.pieces), status=reply.status, headers=reply.headers)
    if reply.status >= 300:  # The client has been told 200, and would take the error for an answer.
        return _hang_up(request)
    await response.write_eof(b"".join(reply.pieces[sent:]))
    return response


def _hang_up(request: web.BaseRequest) -> web.Response:
    """Any reply would be taken for the API's, so the client gets none."""
    if request.transport:
        request.transport.abort()
    return web.Response()


async def _body(request: web.BaseRequest) -> bytes | None:
    """None if it is too large. One that states its length is refused unread."""
    if (request.content_length or 0) > MAX_REQUEST_BYTES:
        return None
    if request.headers.get("expect", "").lower() == "100-continue":  # curl waits a second for this.
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0
    chunks = []
    async for chunk in request.content.iter_any():
        chunks.append(chunk)
        if request.content.total_bytes > MAX_REQUEST_BYTES:
            return None
    return b"".join(chunks)
