"""Keeps attempts on http(s) and on their allowed hosts."""

import asyncio
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Protocol
from urllib.parse import urlsplit

from playwright.async_api import CDPSession, Error

from stepscope.data import Json


def on_the_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def scheme_refusal(url: str) -> str:
    return f"only http and https pages can be opened, not {url.partition(':')[0]}:"


@dataclass(frozen=True)
class Hosts:
    """`Hosts` holds the hosts that an attempt may visit."""

    patterns: Sequence[str]
    """Globs for a host name, with or without a port."""
    origins: Collection[str] = ()

    def refusal(self, url: str) -> str | None:
        parts = urlsplit(url)
        address = parts.netloc.rpartition("@")[2]
        if f"{parts.scheme}://{address}" in self.origins:
            return None
        names = (parts.hostname or "", address)
        if any(fnmatchcase(name, pattern.lower()) for name in names for pattern in self.patterns):
            return None
        return f"{address} is not among the allowed hosts"

    def allows(self, host: str, port: int) -> bool:
        """For a connection, which has no scheme. The host is in lower case."""
        if (host, port) in map(_address, self.origins):
            return True
        names = (host, f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
        return any(fnmatchcase(name, pattern.lower()) for name in names for pattern in self.patterns)

    def allows_origin(self, origin: str) -> bool:
        return self.allows(*_address(origin))

    def gets_cookies_of(self, domain: str) -> bool:
        """Whether an allowed host is sent this domain's cookies, on whatever port."""
        bare = domain.removeprefix(".")
        globs = [re.sub(r":[^:\]]*$", "", pattern.lower()) for pattern in self.patterns]
        names = [*globs, *(_address(origin)[0] for origin in self.origins)]
        return any(fnmatchcase(bare, name) or (domain != bare and name.endswith(domain)) for name in names)


def _address(origin: str) -> tuple[str, int]:
    """The host and the port, as a browser asks a proxy for them."""
    parts = urlsplit(origin)
    host = parts.hostname or ""
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return host if host.isascii() else host.encode("idna").decode(), port


class Guarded(Protocol):
    """`Guarded` is what the `HostGuard` needs of the browser context that it guards."""

    hosts: Hosts | None

    def owns(self, frame: str) -> bool: ...

    def turned_away(self, frame: str, why: str) -> None: ...


class HostGuard:
    """Sees each document request before it is sent.

    It listens to the whole browser, because Playwright's routes miss redirects, and a session on a pop-up
    comes too late for its first request.
    """

    def __init__(self, session: CDPSession) -> None:
        self.session = session
        self.tabs: dict[str, Guarded] = {}
        """By the id of their context."""
        self._on = False
        session.on("Fetch.requestPaused", self._paused)

    async def watch(self, context: str, tab: Guarded) -> None:
        self.tabs[context] = tab
        if tab.hosts and not self._on:
            await self.session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
            self._on = True

    async def _paused(self, event: Json) -> None:
        request = {"requestId": event["requestId"]}
        with suppress(Error):  # the request went away with its page
            if await self._allowed(event["frameId"], event["request"]["url"]):
                await self.session.send("Fetch.continueRequest", request)
            else:
                # Unlike other failures, this one shows no error page: the frame keeps its document.
                await self.session.send("Fetch.failRequest", {**request, "errorReason": "Aborted"})

    async def _allowed(self, frame: str, url: str) -> bool:
        if not any(tab.hosts and tab.hosts.refusal(url) for tab in self.tabs.values()):
            return True
        tab = await self._owner(frame)
        if tab and tab.hosts and (why := tab.hosts.refusal(url)):
            tab.turned_away(frame, why)
            return False
        return tab is not None

    async def _owner(self, frame: str) -> Guarded | None:
        with suppress(Error):  # only a top frame is a target
            target = await self.session.send("Target.getTargetInfo", {"targetId": frame})
            return self.tabs.get(target["targetInfo"]["browserContextId"])
        for _ in range(100):  # a new pop-up's frames are known only a little later
            for tab in list(self.tabs.values()):
                if tab.owns(frame):
                    return tab
            await asyncio.sleep(0.02)
        return None
