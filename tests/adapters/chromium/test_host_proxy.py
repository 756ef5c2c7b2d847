"""What an agent's browser may connect to. The only servers are the test's own."""

import asyncio

import httpx
import pytest

from stepscope_adapters.chromium.agent.host_proxy import HostProxy
from stepscope_adapters.chromium.allowed_hosts import Hosts
from stepscope_adapters.system import http_server

HOSTS = Hosts(["*.cdn.test", "api.test:8443"], ["https://www.shop.test", "http://bücher.test:81"])


def test_a_connection_needs_the_port_of_an_origin_or_of_a_glob_that_has_one():
    allowed = [("www.shop.test", 443), ("a.cdn.test", 1), ("api.test", 8443), ("xn--bcher-kva.test", 81)]
    refused = [("www.shop.test", 80), ("shop.test", 443), ("cdn.test", 443), ("api.test", 443)]
    assert [address for address in [*allowed, *refused] if HOSTS.allows(*address)] == allowed


def test_only_the_cookies_of_allowed_hosts_are_carried_over():
    kept, left = (
        ["www.shop.test", ".shop.test", "a.cdn.test", "api.test"],
        ["shop.test", "sso.test", ".p.test"],
    )
    assert [domain for domain in [*kept, *left] if HOSTS.gets_cookies_of(domain)] == kept


async def test_the_users_own_proxy_is_used_for_allowed_hosts_alone(monkeypatch):
    asked, refused = [], []

    async def users_proxy(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).split()[:2])
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi")
        writer.close()

    async with await asyncio.start_server(users_proxy, "127.0.0.1", 0) as theirs:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{theirs.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        listener = http_server.listen()
        ours = f"socks5://127.0.0.1:{listener.getsockname()[1]}"
        async with (
            HostProxy(HOSTS, refused.append).serve(listener),
            httpx.AsyncClient(proxy=ours, trust_env=False) as client,
        ):
            assert (await client.get("http://a.cdn.test/")).text == "hi"
            with pytest.raises(httpx.ProxyError):
                await client.get("http://other.test/")
    assert (asked, refused) == ([[b"CONNECT", b"a.cdn.test:80"]], ["other.test:80"])
