import asyncio
import gzip

import httpx
import pytest

from stepscope_adapters.gateway import server
from stepscope_adapters.gateway.server import ProxyServer, Response
from stepscope_adapters.system import http_server


class Served:
    def __init__(self, port):
        self.port, self.requests = port, []
        self.began, self.cancelled = asyncio.Event(), asyncio.Event()
        self.proxy = ProxyServer({"/echo": self.echo, "/wait": self.wait, "/fail": self.fail})
        self.url = f"http://127.0.0.1:{port}{self.proxy.secret}"

    async def echo(self, request):
        self.requests.append(request)
        return Response(request.body, 201, {"request-id": "7"})

    async def wait(self, _):
        self.began.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.cancelled.set()

    async def fail(self, _):
        raise LookupError("broken")

    async def send(self, head, body=b""):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(f"POST {self.proxy.secret}{head}\r\nHost: x\r\n\r\n".encode() + body)
        return reader, writer


@pytest.fixture
async def served():
    listener = http_server.listen()
    served = Served(listener.getsockname()[1])
    async with served.proxy.serve(listener), httpx.AsyncClient(trust_env=False) as served.client:
        yield served


async def test_a_request_reaches_its_handler_as_it_was_sent(served):
    body = gzip.compress(b"x" * 1000) + bytes(2**21)
    reply = await served.client.post(
        f"{served.url}/echo?a=%2F", content=body, headers={"Content-Encoding": "gzip"}
    )
    assert (reply.status_code, reply.content, reply.headers["request-id"]) == (201, body, "7")
    (request,) = served.requests
    assert (request.target, request.headers["content-encoding"]) == ("/echo?a=%2F", "gzip")


async def test_only_a_post_with_the_secret_to_a_known_path_is_served(served):
    wrong = served.url[:-1] + "."
    for method, url in (
        ("POST", f"{wrong}/echo"),
        ("POST", f"{served.url}/other"),
        ("GET", f"{served.url}/echo"),
    ):
        assert (await served.client.request(method, url)).status_code == 404
    assert served.requests == []


async def test_a_body_past_the_limit_is_refused(served, monkeypatch):
    monkeypatch.setattr(server, "MAX_REQUEST_BYTES", 10)
    for header, body in ("Content-Length: 11", b""), ("Transfer-Encoding: chunked", b"b\r\nhello world\r\n"):
        reader, writer = await served.send(f"/echo HTTP/1.1\r\n{header}", body)
        assert b" 413 " in await reader.readline()
        writer.close()
    assert served.requests == []
    assert (await served.client.post(f"{served.url}/echo", content=bytes(10))).status_code == 201


async def test_a_handler_is_cancelled_when_its_client_hangs_up(served):
    _, writer = await served.send("/wait HTTP/1.1")
    await served.began.wait()
    assert served.proxy.idle_seconds == 0
    writer.close()
    await served.cancelled.wait()
    assert served.proxy.trouble is None


async def test_nothing_is_answered_after_a_handler_has_failed(served):
    for path in "fail", "echo":
        with pytest.raises(httpx.TransportError):
            await served.client.post(f"{served.url}/{path}")
    assert (str(served.proxy.trouble), served.requests) == ("broken", [])


async def test_no_request_is_logged_even_if_it_is_malformed(served, caplog):
    caplog.set_level("DEBUG")
    await served.client.post(f"{served.url}/echo")
    for head in "/echo HTTP/9", "/echo HTTP/1.1\r\nx-api-key: sk-\0dummy":
        reader, writer = await served.send(head)
        assert b" 400 " in await reader.read()
        writer.close()
    assert [record for record in caplog.records if not record.name.startswith(("httpx", "httpcore"))] == []
