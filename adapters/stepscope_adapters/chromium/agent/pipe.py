"""Chromium's debugging pipe, shared among several clients.

A browser without a network has no port that could be reached. Each client gets a session on the pipe
instead, which behaves as a socket of its own would.
"""

import asyncio
import json
import re
from collections.abc import Callable
from itertools import count

from stepscope.data import Json

_CHUNK_BYTES = 2**20
# Chromium puts the session last, so a screenshot need not be parsed to be passed on.
_SESSION = re.compile(rb',"sessionId":"(\w+)"\}\Z')
_ATTACHED, _DETACHED = b'{"method":"Target.attachedToTarget"', b'{"method":"Target.detachedFromTarget"'
# A command for a session that has just ended is answered outside it, under the client's own small id.
_FIRST_ID = 2**30

Receive = Callable[[bytes | None], None]
"""Takes each message for a client, and None once its target has gone."""


class CdpError(Exception):
    """The browser refused a command, or has ended."""


class Connection:
    """One client's session with the browser or with a page, and the sessions that it has opened in turn."""

    def __init__(self, pipe: "DebuggingPipe", session: str, target: str | None, receive: Receive) -> None:
        self.session, self.receive, self._pipe = session, receive, pipe
        self.targets = {session: target}
        """By session."""

    def target_of(self, command: Json) -> str | None:
        return self.targets.get(command.get("sessionId") or self.session)

    def send(self, command: Json) -> None:
        session = command.get("sessionId") or self.session
        if session in self.targets:
            self._pipe.write({**command, "sessionId": session})
        else:
            error = {"code": -32001, "message": "Session with given id not found."}
            self.receive(json.dumps({"id": command["id"], "error": error}).encode())

    def close(self) -> None:
        self._pipe.detach(self)


class DebuggingPipe:
    """Both ends of `--remote-debugging-pipe`. Nothing arrives unless `read` is running."""

    def __init__(self, commands: asyncio.StreamWriter, replies: asyncio.StreamReader) -> None:
        self._commands, self._replies = commands, replies
        self._ids = count(_FIRST_ID)
        self._awaited: dict[int, asyncio.Future[Json]] = {}
        self._connections: dict[str, Connection] = {}
        self.closed = False

    async def read(self) -> None:
        """Returns when the browser has ended."""
        begun: list[bytes] = []
        try:
            while chunk := await self._replies.read(_CHUNK_BYTES):
                *ends, rest = chunk.split(b"\0")
                for end in ends:
                    self._route(b"".join([*begun, end]))
                    begun.clear()
                begun.append(rest)
        finally:
            self.closed = True
            for connection in set(self._connections.values()):
                connection.receive(None)
            for reply in self._awaited.values():
                if not reply.done():
                    reply.set_result({"error": {"message": "the browser has ended"}})

    def write(self, command: Json) -> None:
        if not self.closed:
            self._commands.write(json.dumps(command).encode() + b"\0")

    async def drain(self) -> None:
        await self._commands.drain()

    async def call(self, method: str, **params: object) -> Json:
        """Send a command of our own to the browser. Raises `CdpError`."""
        if self.closed:
            raise CdpError("the browser has ended")
        number = next(self._ids)
        self._awaited[number] = asyncio.get_running_loop().create_future()
        self.write({"id": number, "method": method, "params": params})
        try:
            reply = await self._awaited[number]
        finally:
            del self._awaited[number]
        if "error" in reply:
            raise CdpError(reply["error"]["message"])
        result: Json = reply["result"]
        return result

    async def connect(self, target: str | None, receive: Receive) -> Connection:
        """Open a session with a target, or for None with the browser itself. Raises `CdpError`."""
        if target is None:
            attached = await self.call("Target.attachToBrowserTarget")
        else:
            attached = await self.call("Target.attachToTarget", targetId=target, flatten=True)
        session = attached["sessionId"]
        self._connections[session] = Connection(self, session, target, receive)
        return self._connections[session]

    def detach(self, connection: Connection) -> None:
        for session in connection.targets:
            self._connections.pop(session, None)
        params = {"sessionId": connection.session}
        self.write({"id": next(self._ids), "method": "Target.detachFromTarget", "params": params})

    def _route(self, message: bytes) -> None:
        if not (found := _SESSION.search(message, max(0, len(message) - 64))):
            self._own(json.loads(message))
        elif connection := self._connections.get(session := found[1].decode()):
            if message.startswith(_ATTACHED):
                opened = json.loads(message)["params"]
                connection.targets[opened["sessionId"]] = opened["targetInfo"]["targetId"]
                self._connections[opened["sessionId"]] = connection
            elif message.startswith(_DETACHED):
                ended = json.loads(message)["params"]["sessionId"]
                connection.targets.pop(ended, None)
                self._connections.pop(ended, None)
            connection.receive(message[: found.start()] + b"}" if session == connection.session else message)

    def _own(self, message: Json) -> None:
        if (reply := self._awaited.get(message.get("id", 0))) and not reply.done():
            reply.set_result(message)
        elif message.get("method") == "Target.detachedFromTarget" and (
            connection := self._connections.get(message["params"]["sessionId"])
        ):
            connection.receive(None)
