"""This module has the HTTP client that requests to a model API leave through."""

import base64
import ssl
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

import aiohttp
import aiohttp_socks
from aiohttp.abc import AbstractStreamWriter

from stepscope_adapters.system.proxies import proxy_for

NO_REPLY = (
    aiohttp.ClientError,
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyTimeoutError,
    OSError,
)
"""What a request raises if no whole reply comes."""

_USUAL_HEADERS = {"accept": "*/*", "accept-encoding": "gzip, deflate", "user-agent": "stepscope"}
# Many servers close an idle connection after five seconds, and a request that meets that may be billed.
_KEEP_ALIVE_SECONDS = 4
_MAX_HEADER_BYTES = 2**16


class HttpClient:
    """This client sends requests to one server, and follows no redirect. Its caller sets the timeout."""

    def __init__(self, base_url: str, tls: ssl.SSLContext) -> None:
        proxy, proxy_url = proxy_for(base_url), None
        pool: dict[str, Any] = {"ssl": tls, "limit": 0, "keepalive_timeout": _KEEP_ALIVE_SECONDS}
        user, password = (proxy and proxy.auth) or (None, None)
        self._proxy_login: dict[str, str] = {}
        if proxy and proxy.url.scheme.startswith("socks"):
            connector: aiohttp.TCPConnector = aiohttp_socks.ProxyConnector(
                proxy.url.host, proxy.url.port or 1080, username=user, password=password, rdns=True, **pool
            )
        else:
            connector = aiohttp.TCPConnector(**pool)
            proxy_url = str(proxy.url) if proxy else None
            if proxy and proxy.auth:  # From an address, aiohttp would take only a login in Latin-1.
                login = base64.b64encode(f"{user}:{password}".encode()).decode()
                self._proxy_login = {"proxy-authorization": f"Basic {login}"}
        self._session = aiohttp.ClientSession(
            connector=connector,
            proxy=proxy_url,
            timeout=aiohttp.ClientTimeout(),
            # A load balancer may use a cookie to keep a client with the machine that has its prompt cached.
            cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False),
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
        )

    def stream(
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        body: bytes = b"",
        on_send: Callable[[], None] = lambda: None,
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """The headers have lower-case names. `on_send` is called when the body starts to leave."""
        data = _Body(body, on_send) if body else None
        # Inside a tunnel the server would get the proxy's login.
        sent = _USUAL_HEADERS | headers | (self._proxy_login if url.lower().startswith("http:") else {})
        return self._session.request(
            method, url, headers=sent, proxy_headers=self._proxy_login, data=data, allow_redirects=False
        )

    async def aclose(self) -> None:
        await self._session.close()


class _Body(aiohttp.Payload):
    def __init__(self, body: bytes, on_send: Callable[[], None]) -> None:
        super().__init__(body)
        self._size, self._on_send = len(body), on_send

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return str(self._value, encoding, errors)

    async def write(self, writer: AbstractStreamWriter) -> None:
        # The callback may lead back here, and a cycle would keep the body in memory.
        on_send, self._on_send = self._on_send, lambda: None
        on_send()
        await writer.write(self._value)


def in_words(error: Exception) -> str:
    """Describe why a request got no whole reply, without the address, which may hold a password."""
    match error:
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered HTTP {error.status}"
        case aiohttp.ClientResponseError():
            return "the reply is not HTTP"
        case aiohttp.InvalidURL() | aiohttp.NonHttpUrlClientError():
            return "it is no web address"
        case aiohttp.ClientConnectorError():
            return str(error)
        case aiohttp.ClientPayloadError():
            return "the connection broke (the reply is cut off or damaged)"
        case aiohttp.ServerDisconnectedError():
            return "the connection broke (the server hung up)"
        case aiohttp.ClientError():
            return f"the connection broke ({type(error.__cause__ or error).__name__})"
    return str(error) or type(error).__name__
