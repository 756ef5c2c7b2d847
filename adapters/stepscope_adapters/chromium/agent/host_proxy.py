"""The SOCKS5 proxy that is a sandboxed browser's only way out. It connects to the allowed hosts alone."""

import asyncio
import ipaddress
import re
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import socks

from stepscope.errors import BadInput
from stepscope_adapters.chromium.allowed_hosts import Hosts
from stepscope_adapters.system.proxies import proxy_for

_CONNECT_SECONDS = 30
_CHUNK_BYTES = 2**16
_HOST = re.compile(r"[a-z0-9_.:-]+")
_VERSION, _CONNECT, _IPV4, _NAME = 5, 1, 1, 3
_GRANTED, _NOT_ALLOWED, _UNREACHABLE = 0, 2, 4

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class HostProxy:
    """Every connection of the browser passes here, whichever page, worker or protocol makes it."""

    def __init__(self, hosts: Hosts, on_refusal: Callable[[str], None]) -> None:
        """`on_refusal` is told each `host:port` that was not allowed."""
        self._hosts, self._on_refusal = hosts, on_refusal

    @asynccontextmanager
    async def serve(self, listener: socket.socket) -> AsyncIterator[None]:
        tunnels: set[asyncio.Task[None]] = set()

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            tunnels.add(tunnel := asyncio.create_task(self._tunnel(reader, writer)))
            tunnel.add_done_callback(tunnels.discard)
            tunnel.add_done_callback(lambda _: writer.close())

        server = await asyncio.start_server(accept, sock=listener)
        try:
            yield
        finally:
            server.close()
            for tunnel in tunnels:
                tunnel.cancel()
            await asyncio.gather(*tunnels, return_exceptions=True)

    async def _tunnel(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            if (asked := await _request(reader, writer)) is None:
                return
            host, port = asked
            if not self._hosts.allows(host, port):
                self._on_refusal(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
                _reply(writer, _NOT_ALLOWED)
                return
            try:
                async with asyncio.timeout(_CONNECT_SECONDS):
                    answers, onward = await _connect(host, port)
            except (OSError, UnicodeError, BadInput):
                _reply(writer, _UNREACHABLE)
                return
            try:
                _reply(writer, _GRANTED)
                await asyncio.gather(_copy(reader, onward), _copy(answers, writer))
            finally:
                onward.close()


async def _request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[str, int] | None:
    """The host and port that a client asks for, as RFC 1928 lays it out. None for anything but TCP."""
    version, methods = await reader.readexactly(2)
    if version != _VERSION:
        return None
    await reader.readexactly(methods)
    writer.write(bytes([_VERSION, 0]))
    _, command, _, form = await reader.readexactly(4)
    if form == _NAME:
        host = (await reader.readexactly(ord(await reader.readexactly(1)))).decode("latin-1").lower()
    else:
        host = str(ipaddress.ip_address(await reader.readexactly(4 if form == _IPV4 else 16)))
    port = int.from_bytes(await reader.readexactly(2))
    return (host, port) if command == _CONNECT and _HOST.fullmatch(host) else None


def _reply(writer: asyncio.StreamWriter, status: int) -> None:
    writer.write(bytes([_VERSION, status, 0, _IPV4, *bytes(6)]))


async def _connect(host: str, port: int) -> Streams:
    """Directly, or through the proxy that the user's variables name."""
    address = f"[{host}]" if ":" in host else host
    if (proxy := proxy_for(f"{'http' if port == 80 else 'https'}://{address}:{port}")) is None:
        # Chromium takes every such name for loopback, and not every resolver does.
        return await asyncio.open_connection("localhost" if host.endswith(".localhost") else host, port)
    if proxy.url.scheme == "https":
        raise OSError("a proxy behind TLS is not supported")
    user, password = proxy.auth or (None, None)
    tunnel = await asyncio.to_thread(
        socks.create_connection,
        (host, port),
        timeout=_CONNECT_SECONDS,
        proxy_type=socks.HTTP if proxy.url.scheme == "http" else socks.SOCKS5,
        proxy_addr=proxy.url.host,
        proxy_port=proxy.url.port or (80 if proxy.url.scheme == "http" else 1080),
        proxy_username=user,
        proxy_password=password,
    )
    return await asyncio.open_connection(sock=socket.socket(fileno=tunnel.detach()))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Closing the far side ends the copy in the other direction too."""
    with suppress(OSError):
        while chunk := await reader.read(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()
    writer.close()
