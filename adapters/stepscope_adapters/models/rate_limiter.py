"""This module holds what all attempts of one model share: its rate limit, its slots and its HTTP client."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx

from stepscope.data import Json
from stepscope.models.cost import ServerTime
from stepscope.suite.models import ServerConfig
from stepscope_adapters.models.http_client import HttpClient


@dataclass
class Slot:
    """A slot is the right to have one request in flight, with the HTTP client for it."""

    client: HttpClient
    in_flight: bool = False
    share_at_start: float = 0


class RateLimiter:
    """This keeps one model's requests within `concurrency` and `requests_per_minute`, across attempts."""

    def __init__(self, config: ServerConfig, tls: ssl.SSLContext) -> None:
        self.down: str | None = None
        """Why the model is not asked again. Set before a slot is freed, so that no waiting request leaves."""
        self.changes: Json = {}
        """The new value of each optional field that this server has refused. None leaves it out."""
        self.answers = 0
        self.rejections = 0
        """Since the last answer."""
        self._client = HttpClient(config.base_url or "", tls)
        self._slots = asyncio.Semaphore(config.concurrency) if config.concurrency else None
        self._interval = 60 / config.requests_per_minute if config.requests_per_minute else 0
        self._pace = asyncio.Lock()
        self._next_start = 0.0
        self._time = ServerTime()

    @classmethod
    @asynccontextmanager
    async def open(cls, config: ServerConfig, tls: ssl.SSLContext) -> AsyncIterator["RateLimiter"]:
        limiter = cls(config, tls)
        try:
            yield limiter
        finally:
            await limiter._client.aclose()

    async def enter(self) -> Slot:
        """Wait until a request may leave. The slot must be given back with `leave`."""
        if self._slots:
            await self._slots.acquire()
        try:
            if self._interval:
                await self._keep_pace()
            return Slot(self._client)
        except BaseException:
            if self._slots:
                self._slots.release()
            raise

    def start(self, slot: Slot) -> None:
        """The request leaves now. While it waited for the money limit, it took none of the server's time."""
        slot.in_flight, slot.share_at_start = True, self._time.begin_call()

    def leave(self, slot: Slot) -> None:
        if slot.in_flight:
            self._time.end_call()
        if self._slots:
            self._slots.release()

    def server_seconds(self, slot: Slot) -> float:
        """This request's part of the server's time. Requests in flight together split each second evenly."""
        return self._time.share() - slot.share_at_start

    async def _keep_pace(self) -> None:
        async with self._pace:
            if not self.down:
                await asyncio.sleep(self._next_start - time.monotonic())
            self._next_start = time.monotonic() + self._interval


@asynccontextmanager
async def open_tls() -> AsyncIterator[ssl.SSLContext]:
    yield await asyncio.to_thread(httpx.create_ssl_context)
