import gzip
import ssl

import pytest

from stepscope_adapters.models.http_client import HttpClient
from support.model_server import ModelServer, Reply


@pytest.mark.slow
async def test_it_keeps_its_connection_and_cookies_and_follows_no_redirect():
    headers = {"set-cookie": "machine=7", "location": "/elsewhere", "content-encoding": "gzip"}
    with ModelServer(lambda _: Reply(gzip.compress(b"moved"), 307, headers)) as server:
        client = HttpClient(server.url, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        for _ in range(2):
            async with client.stream("POST", f"{server.url}/a", {"accept": "x/y"}, b"{}") as response:
                assert (response.status, await response.read()) == (307, b"moved")
        await client.aclose()
    first, second = server.requests
    assert (second.port, second.path, second.headers["accept"]) == (first.port, "/a", "x/y")
    assert (first.headers.get("cookie"), second.headers["cookie"]) == (None, "machine=7")
