import contextlib
import os
import socket
import socketserver
import threading

import pytest

from stepscope.errors import BadInput
from stepscope_adapters.system.proxies import proxy_for
from stepscope_tui.report.site import deployment_check
from support.model_server import ModelServer, system_one
from support.shop import decider

ODD_EXCEPTIONS = "localhost,fd00::/8,[::1],*.corp.test, 10.0.0.0/8,<local>,[bad,host:port"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("url", "exceptions", "direct"),
    [
        ("http://0.0.0.0:11434", "", True),
        ("http://127.0.0.2", "", True),
        ("http://[::]:80", "", True),
        ("http://app.localhost", "", True),
        ("https://api.test", ODD_EXCEPTIONS, False),
        ("https://gpu.corp.test", ODD_EXCEPTIONS, True),
        ("https://notcorp.test", ODD_EXCEPTIONS, False),
        ("http://10.1.2.3:8000", ODD_EXCEPTIONS, True),
        ("http://11.1.2.3:8000", ODD_EXCEPTIONS, False),
        ("http://[fd00::7]:8000", ODD_EXCEPTIONS, True),
        ("http://[fd00::7]:8000", "[fd00::7]:8000", True),
        ("http://[fd00::7]:8000", "[fd00::7]", True),
        ("https://API.test", ".api.TEST", True),
        ("https://api.test", "api.test:443", True),
        ("https://api.test", "api.test:80,http://api.test", False),
        ("https://api.test", "a, *", True),
    ],
)
def test_which_addresses_go_round_the_proxy(monkeypatch, url, exceptions, direct):
    monkeypatch.setenv("ALL_PROXY", "socks5://proxy.test:1080")
    monkeypatch.setenv("NO_PROXY", exceptions)
    assert (proxy_for(url) is None) == direct


def test_only_the_variable_that_applies_is_read(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@proxy.test")
    assert proxy_for("https://api.test").url == "http://proxy.test:3128"
    with pytest.raises(BadInput, match="ALL_PROXY is not the address") as raised:
        proxy_for("http://api.test")
    assert "hunter2" not in str(raised.value)


class Socks(socketserver.BaseRequestHandler):
    """A SOCKS5 proxy that notes the name that it is asked for, and leads to one port on loopback."""

    def handle(self):
        client = self.request
        client.recv(260)
        client.sendall(b"\5\0")
        self.server.asked.append(client.recv(270)[5:-2].decode())
        client.sendall(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(("127.0.0.1", self.server.onward)) as onward:
            threading.Thread(target=self.copy, args=(onward, client), daemon=True).start()
            self.copy(client, onward)

    def copy(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


@pytest.fixture
def socks():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as server:
        server.asked, server.daemon_threads = [], True
        server.variables = {
            "ALL_PROXY": f"socks://127.0.0.1:{server.server_address[1]}",
            "NO_PROXY": ODD_EXCEPTIONS,
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_run_reaches_one_model_through_socks_and_a_local_one_directly(project, socks):
    project.write("items.csv", "text,label\na,a\nb,b\n")
    task = {"id": "t", "kind": "classify", "items": "items.csv", "question": "?", "options": ["a", "b"]}
    with ModelServer(lambda request: system_one(request, label=request.json["state"]["text"])) as server:
        socks.onward = server.server_port
        addresses = {"far": "http://model.test", "near": f"http://0.0.0.0:{server.server_port}"}
        models = {name: decider(server, base_url=address) for name, address in addresses.items()}
        project.suite(models=models, tasks=[task])
        project.run(**socks.variables)
    assert project.sql("SELECT model, score FROM attempts ORDER BY model") == [("far", 100), ("near", 100)]
    assert set(socks.asked) == {"model.test"}


def test_a_published_site_is_verified_through_socks(shop, socks, monkeypatch):
    socks.onward = shop.server_port
    for name, value in socks.variables.items():
        monkeypatch.setenv(name, value)
    assert deployment_check.verify("http://site.test/")  # The shop is no published site.
    assert shop.visits and set(socks.asked) == {"site.test"}
