import asyncio
import base64
import gzip
import ssl
import subprocess
from urllib.parse import quote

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


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_proxy_gets_its_password_as_typed_and_the_server_does_not(tmp_path, monkeypatch, scheme):
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out ca.pem -subj /CN=model.test"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    theirs, password, heard = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), "p@ss:/%41 ä€", []
    theirs.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")

    async def proxy(reader, writer):
        """It also stands for the server behind it."""
        heard.append(await reader.readuntil(b"\r\n\r\n"))
        if heard[0].startswith(b"CONNECT model.test:443"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await writer.start_tls(theirs)
            heard.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(proxy, "127.0.0.1") as server:
        port = server.sockets[0].getsockname()[1]
        monkeypatch.setenv(f"{scheme}_proxy", f"http://ann:{quote(password, safe='')}@127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "")
        client = HttpClient(
            url := f"{scheme}://model.test", ssl.create_default_context(cafile=tmp_path / "ca.pem")
        )
        async with client.stream("GET", url, {}) as response:
            assert response.status == 204
        await client.aclose()
    login = base64.b64encode(f"ann:{password}".encode())
    assert [login in head for head in heard] == {"http": [True], "https": [True, False]}[scheme]
