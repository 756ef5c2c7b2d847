import asyncio

import httpx
import pytest

from stepscope_adapters.gateway import server
from stepscope_adapters.gateway.response import Response
from stepscope_adapters.gateway.server import TokenServer
from stepscope_adapters.system import http_server


class Served:
    def __init__(self, port):
        self.port, self.requests = port, []
        self.began, self.cancelled = asyncio.Event(), asyncio.Event()
        self.proxy = TokenServer(lambda request: getattr(self, request.path[1:])(request))
        self.url = f"http://127.0.0.1:{port}/{self.proxy.token}"

    async def echo(self, request):
        self.requests.append(request)
        return Response.of(request.body, 201, {"request-id": "7"})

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
        writer.write(f"POST /{self.proxy.token}{head}\r\nHost: x\r\n\r\n".encode() + body)
        return reader, writer


@pytest.fixture
async def served():
    listener = http_server.listen()
    served = Served(listener.getsockname()[1])
    async with served.proxy.serve(listener), httpx.AsyncClient(trust_env=False) as served.client:
        yield served


async def test_a_request_reaches_its_handler_as_it_was_sent(served):
    body = bytes(2**21)
    reply = await served.client.post(f"{served.url}/echo?a=%2F", content=body, headers={"X-Mine": "1"})
    assert (reply.status_code, reply.content, reply.headers["request-id"]) == (201, body, "7")
    (request,) = served.requests
    assert (request.target, request.headers["x-mine"]) == ("/echo?a=%2F", "1")


async def test_only_a_request_with_the_token_is_served_and_the_token_goes_no_further(served):
    origin, token = served.url.rpartition("/")[::2]
    another = TokenServer(served.echo).token
    for url, headers in (
        (f"{origin}/echo", {}),
        (f"{origin}/{another}/echo", {}),
        (f"{origin}/echo", {"authorization": f"Bearer {another}"}),
        (f"{origin}/echo", {"x-api-key": token[:-1]}),
    ):
        assert (await served.client.post(url, headers=headers)).status_code == 401
    assert served.requests == []
    for headers in {"authorization": f"Bearer {token}"}, {"x-api-key": token}:
        assert (await served.client.post(f"{origin}/echo", headers=headers)).status_code == 201
    assert token not in repr(served.requests)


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
