"""This module makes one HTTP request to a model API, and reads its reply, plain or streamed."""

import asyncio
import re
from collections.abc import Callable
from typing import Any, Protocol

import aiohttp

from stepscope.data import Json, to_json
from stepscope_adapters.json_access import parsed
from stepscope_adapters.models.error_replies import Rejected, Retryable
from stepscope_adapters.models.http_client import NO_REPLY, HttpClient, in_words

MAX_REPLY = 16 * 2**20
# Each token of a stream comes in an envelope of some hundred bytes.
MAX_STREAM = 8 * MAX_REPLY
_EVENTS = re.compile(rb"\s*(data|event|id)?:")


class Assembler(Protocol):
    """An assembler puts a streamed reply together."""

    finished: bool

    def add(self, event: Json) -> str:
        """Take one event, and return the text that it adds for a reader."""

    def reply(self) -> Json:
        """Return the reply as the API would have sent it without streaming, or its error."""


class Exchange:
    """An exchange is one HTTP request and its reply, which stays readable if `send` fails or is cancelled."""

    status: int
    headers: dict[str, str]
    """Those of the reply, with lower-case names."""

    def __init__(
        self,
        where: str,
        seconds: float | None,
        assembler: Assembler | None,
        on_text: Callable[[str], None],
        *,
        method: str = "POST",
        on_event: Callable[[bytes, Json | None], None] | None = None,
    ) -> None:
        """`on_event` gets each event of a stream: as it would be sent on, and its JSON if it has any."""
        self._method, self._on_event, self._event_name = method, on_event, b""
        self._where, self._seconds, self._assembler, self._on_text = where, seconds, assembler, on_text
        self.sent = False
        """Whether the server may have the request, and so may bill it."""
        self.received = bytearray()
        """The reply as it came. Of a stream only the start."""
        self.events = 0
        self._closed = False
        self._data: list[bytes] = []
        """The lines so far of an event that has several."""

    @property
    def body(self) -> bytes:
        """The reply, or what has come of it."""
        return to_json(self._assembler.reply()) if self._assembler and self.events else bytes(self.received)

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    async def send(self, client: HttpClient, url: str, headers: dict[str, str], request: bytes) -> None:
        """Raises `Retryable` or `Rejected` unless a whole reply comes, and `aiohttp.InvalidURL`."""
        try:
            async with (
                asyncio.timeout(self._seconds) as deadline,
                client.stream(self._method, url, headers, request, self._sending) as response,
            ):
                self.status = response.status
                self.headers = {name.lower(): value for name, value in response.headers.items()}
                streamed = self.succeeded and "event-stream" in self.headers.get("content-type", "")
                if streamed and self._assembler:
                    await self._read_events(response.content, self._assembler, deadline)
                else:
                    await self._read_whole(response.content)
        except aiohttp.InvalidURL:
            raise
        except NO_REPLY as error:
            if not deadline.expired():
                raise Retryable(f"{self._where}: {in_words(error)}") from None
            what = "fell silent for" if self.events else "sent no whole reply in"
            raise Retryable(f"{self._where} {what} {self._seconds:g} s") from None
        finally:
            self._on_event = None  # It may refer to this exchange, and a cycle would keep the request.

    def _sending(self) -> None:
        self.sent = True

    async def _read_whole(self, content: aiohttp.StreamReader) -> None:
        async for piece in content.iter_any():
            self.received += piece
            if len(self.received) > MAX_REPLY:
                self.received.clear()
                raise Rejected(f"the reply is larger than {MAX_REPLY >> 20} MiB")
        # Some gateways pass a stream on under the content type of JSON or of plain text.
        if self._assembler and self.succeeded and _EVENTS.match(self.received):
            for line in [*bytes(self.received).split(b"\n"), b""]:
                self._take(self._assembler, line)
            self._check_end(self._assembler)

    async def _read_events(
        self, content: aiohttp.StreamReader, assembler: Assembler, deadline: asyncio.Timeout
    ) -> None:
        """The timeout starts anew with each event, so a long reply may take as long as it needs."""
        line, size, loop = bytearray(), 0, asyncio.get_running_loop()
        async for piece in content.iter_any():
            size += len(piece)
            if size > MAX_STREAM or len(line) > MAX_REPLY:
                self.events, self.received = 0, bytearray()
                raise Rejected(f"the reply is larger than {min(size, MAX_STREAM) >> 20} MiB")
            if not self.events and size <= MAX_REPLY:
                self.received += piece
            before, (*ends, rest) = self.events, piece.split(b"\n")
            for end in ends:
                self._take(assembler, bytes(line + end))
                line.clear()
            line += rest
            if self._seconds and self.events > before and not deadline.expired():
                deadline.reschedule(loop.time() + self._seconds)
        for last in (bytes(line), b""):
            self._take(assembler, last)
        # Others send plain JSON, such as an error, under the content type of a stream.
        if self.events or not isinstance(parsed(bytes(self.received)), dict):
            self._check_end(assembler)

    def _check_end(self, assembler: Assembler) -> None:
        if not (assembler.finished or (self._closed and self.events)):
            raise Retryable(f"{self._where}: the stream broke off before its end")

    def _take(self, assembler: Assembler, line: bytes) -> None:
        """A blank line ends an event, but some servers send none, so a line that is whole counts at once."""
        field, _, value = line.partition(b":")
        if not line.strip():
            lines, self._data = self._data, []
            joined = b" ".join(map(bytes.rstrip, lines))
            for data in [joined] if lines and isinstance(parsed(joined), dict) else lines:
                self._add(assembler, data, parsed(data))
        elif field == b"event":
            self._event_name = line.rstrip() + b"\n"
        elif field != b"data":
            return
        elif value.strip() == b"[DONE]":
            self._closed = True
            self._add(assembler, value, None)
        elif not self._data and isinstance(event := parsed(value), dict):
            self._add(assembler, value, event)
        else:
            self._data.append(value)

    def _add(self, assembler: Assembler, data: bytes, event: Any) -> None:
        if isinstance(event, dict):
            self.events += 1
            if text := assembler.add(event):
                self._on_text(text)
        if self._on_event:
            name, self._event_name = self._event_name, b""
            self._on_event(
                name + b"data:" + data.rstrip() + b"\n\n", event if isinstance(event, dict) else None
            )
