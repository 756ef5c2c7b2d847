"""This module tells from a context's requests that its site was changed, or that its server failed."""

import asyncio
import re
import socket
import time
from collections.abc import Callable
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from playwright.async_api import BrowserContext, Request, Response

# The wait after an action is over by then, so the agent has gone on without the answer.
SILENCE_SECONDS = 3.5

_CONTENT = ("document", "xhr", "fetch")
_READING = ("GET", "HEAD", "OPTIONS")
# Other errors are the browser's own doing, such as a request that was blocked or left behind.
_NETWORK_ERROR = re.compile(
    r"ERR_(CONNECTION|EMPTY_RESPONSE|TIMED_OUT|SOCKS|PROXY|TUNNEL|NAME_NOT|ADDRESS|INTERNET|NETWORK_CHANGED"
    r"|INCOMPLETE|CONTENT_LENGTH|HTTP2|QUIC|INVALID_HTTP)\w*"
)


class Traffic:
    """`Traffic` follows the pages and data that one context asks for. Pictures and scripts do not count."""

    def __init__(self, context: BrowserContext) -> None:
        self._start = ""
        self._on_change: Callable[[str], None] = lambda _request: None
        self._sent_at: dict[Request, float] = {}
        self._failure: str | None = None
        self._usual: set[str] = set()
        """What failed or hung before the attempt began, such as a broken widget or a long poll."""
        context.on("request", self._sent)
        context.on("response", self._answered)
        context.on("requestfailed", self._failed)

    def watch(self, start: str, on_change: Callable[[str], None]) -> None:
        self._start, self._on_change = start, on_change
        self._usual |= {_named(request) for request in self._sent_at}

    async def failure(self) -> str | None:
        for request in list(self._sent_at):
            self._note_silence(request)
        # A server that went away after the last action has failed the grader's request, and not the page's.
        if not self._failure and await asyncio.to_thread(_refuses_connections, self._start):
            return f"{_address(self._start)} takes no connections now"
        return self._failure

    def _sent(self, request: Request) -> None:
        if request.resource_type not in _CONTENT:
            return
        self._sent_at[request] = time.monotonic()
        if request.method not in _READING and (request.is_navigation_request() or self._is_own(request)):
            self._on_change(_named(request))

    def _answered(self, response: Response) -> None:
        # 501 says that the server never does what was asked.
        has_failed = response.status in (408, 429) or (response.status >= 500 and response.status != 501)
        if self._sent_at.pop(response.request, None) is not None and has_failed:
            self._note(response.request, f"got HTTP {response.status}")

    def _failed(self, request: Request) -> None:
        if request.resource_type not in _CONTENT:
            return
        if error := _NETWORK_ERROR.search(request.failure or ""):
            # An address that an agent has made up does not answer either.
            if not self._start or urlsplit(request.url).netloc == _address(self._start):
                self._note(request, f"got no answer ({error[0]})")
        elif request in self._sent_at:
            self._note_silence(request)
        self._sent_at.pop(request, None)

    def _note_silence(self, request: Request) -> None:
        """A GET in the background may be a long poll."""
        is_awaited = request.is_navigation_request() or request.method not in _READING
        if is_awaited and (seconds := time.monotonic() - self._sent_at[request]) > SILENCE_SECONDS:
            self._note(request, f"got no answer in {seconds:.0f} s")

    def _note(self, request: Request, problem: str) -> None:
        name = _named(request)
        if not self._start:
            self._usual.add(name)
        elif name not in self._usual and self._is_own(request):
            self._failure = self._failure or f"{name} {problem}"

    def _is_own(self, request: Request) -> bool:
        return _domain(request.url) == _domain(self._start)


def _refuses_connections(url: str) -> bool:
    parts = urlsplit(url)
    host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    if host not in ("127.0.0.1", "localhost") and getproxies().keys() - {"no"} and not proxy_bypass(host):
        return False  # Only the proxy could tell.
    try:
        socket.create_connection((host, port), SILENCE_SECONDS).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def _named(request: Request) -> str:
    """The query is left out, since it may hold what was typed."""
    kind = "" if request.is_navigation_request() else "a script's "
    return f"{kind}{request.method} {urlsplit(request.url).path[:200]}"


def _address(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def _domain(url: str) -> str:
    """What a site has in common with its API, which may have a port or a subdomain of its own."""
    host = urlsplit(url).hostname or ""
    return host if host[-1:].isdigit() else ".".join(host.split(".")[-2:])
