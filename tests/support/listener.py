"""A port, by default on loopback, that notes whatever reaches it, by TCP or UDP."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer, UDPServer

import psutil
import pytest


def outward_address():
    """An address of this machine that a container can reach."""
    up = {name for name, status in psutil.net_if_stats().items() if status.isup}
    found = [each for name, entries in psutil.net_if_addrs().items() if name in up for each in entries]
    addresses = (each.address for each in found if each.family == socket.AF_INET)
    outward = next((each for each in addresses if not each.startswith(("127.", "10.0.2."))), None)
    return outward or pytest.skip("this machine has no address but loopback")


class Listener:
    def __init__(self, host="127.0.0.1"):
        self.heard = []
        """The first line of each connection or datagram; empty for a connection that sent nothing."""
        while True:
            tcp = ThreadingTCPServer((host, 0), _Connection)
            try:
                self._servers = tcp, UDPServer(tcp.server_address, _Datagram)
                break
            except OSError:  # the same UDP port is taken
                tcp.server_close()
        self.port = tcp.server_address[1]
        self.reach = f"(exec 3<>/dev/tcp/{host}/{self.port}) 2>/dev/null"
        """A bash command that succeeds if it can connect."""

    def __enter__(self):
        for server in self._servers:
            server.heard = self.heard
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.shutdown()
            server.server_close()


class _Connection(BaseRequestHandler):
    def handle(self):
        sent = b""
        self.request.settimeout(1)
        with suppress(OSError):
            sent = self.request.recv(4096)
            self.request.sendall(b"HTTP/1.0 204 No Content\r\n\r\n")
        self.server.heard.append(sent.partition(b"\r\n")[0])


class _Datagram(BaseRequestHandler):
    def handle(self):
        self.server.heard.append(self.request[0])
