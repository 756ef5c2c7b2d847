"""What passes between the gateway's server and its handlers: a request, and its reply."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from stepscope.data import to_json

JSON = {"content-type": "application/json"}


@dataclass(frozen=True)
class Request:
    """A request has been read in full before a handler gets it. Its headers have lower-case names."""

    method: str
    target: str
    """The path and the query, without the token."""
    headers: Mapping[str, str]
    """Those that hold the token are left out."""
    body: bytes

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]


class Response:
    """A reply is written piece by piece, and its client gets only the pieces that have been released.

    It outlives its client's connection, so that a client that asks again can be given the same one.
    """

    def __init__(self) -> None:
        self.status = 200
        self.headers: Mapping[str, str] = JSON
        self.pieces: list[bytes] = []
        self.released = 0
        self.ended = self.broken = False
        self.filler: bytes | None = None
        """Once the status is settled: what keeps a waiting client from timing out, and means nothing."""
        self.in_flight = False
        """It waits for the model's server, and not for us."""
        self.abandoned = False
        """Its client has hung up."""
        self.is_owed = False
        """Its client hung up while we kept it waiting, and may ask for it again."""
        self._changed = asyncio.Event()

    @classmethod
    def of(cls, body: bytes, status: int = 200, headers: Mapping[str, str] = JSON) -> "Response":
        reply = cls()
        reply.status, reply.headers, reply.pieces = status, headers, [body]
        reply.end()
        return reply

    @classmethod
    def error(cls, status: int, message: str) -> "Response":
        """An error of the gateway's own, in a shape that the SDKs of all dialects read."""
        kind = "authentication_error" if status == 401 else "invalid_request_error"
        error = {"type": kind if status < 500 else "api_error", "message": f"stepscope: {message}"}
        return cls.of(to_json({"type": "error", "error": error}), status, JSON | {"x-should-retry": "false"})

    def release(self) -> None:
        self.released = len(self.pieces)
        self._changed.set()

    def end(self) -> None:
        self.ended = True
        self.release()

    def end_as(self, whole: "Response") -> None:
        """What has not been released is replaced."""
        self.status, self.headers = whole.status, whole.headers
        self.pieces[self.released :] = whole.pieces
        self.end()

    def abandon(self) -> None:
        self.abandoned, self.is_owed = True, not self.in_flight

    def break_off(self) -> None:
        """Unless it has ended, its client's connection is closed."""
        self.broken = not self.ended
        self._changed.set()

    async def changes_within(self, seconds: float) -> bool:
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await self._changed.wait()
        return False
