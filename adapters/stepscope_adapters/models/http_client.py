"""This module has the HTTP client that requests to a model API leave through."""

import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any

import httpx

from stepscope_adapters.system.proxies import proxy_for

Trace = Callable[[str, Any], Awaitable[None]]

_USUAL_HEADERS = {"accept": "*/*", "accept-encoding": "gzip, deflate", "user-agent": "stepscope"}
_parsed_url = lru_cache(maxsize=64)(httpx.URL)


class HttpClient:
    """This client sends requests to one server, straight through httpx's transport.

    `httpx.AsyncClient` would add much to the CPU time of a request, for redirects and logins that are not
    wanted here. There is no timeout, since httpx's is per read, which a dripping server never reaches.
    """

    def __init__(self, base_url: str, tls: ssl.SSLContext) -> None:
        self._transport = httpx.AsyncHTTPTransport(verify=tls, proxy=proxy_for(base_url), trust_env=False)
        self._cookies = httpx.Cookies()
        """A load balancer may use one to keep a client with the machine that has its prompt cached."""

    @asynccontextmanager
    async def stream(
        self, method: str, url: str, headers: dict[str, str], body: bytes = b"", trace: Trace | None = None
    ) -> AsyncIterator[httpx.Response]:
        """The headers have lower-case names. `trace` is told of each stage of the request."""
        request = httpx.Request(
            method,
            _parsed_url(url),
            headers=_USUAL_HEADERS | headers,
            cookies=self._cookies,
            content=body,
            extensions={"trace": trace},
        )
        response = await self._transport.handle_async_request(request)
        try:
            response.request = request
            if "set-cookie" in response.headers:
                self._cookies.extract_cookies(response)
            yield response
        finally:
            await response.aclose()
            request.extensions.clear()  # The trace may lead back here, and a cycle would keep the body.

    async def aclose(self) -> None:
        await self._transport.aclose()
