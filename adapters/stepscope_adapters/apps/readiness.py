"""This module waits until an app answers."""

import asyncio
from urllib.parse import urlsplit

import httpx

from stepscope.attempt.apps import AppFailed
from stepscope.suite.apps import App

_POLL_SECONDS = 0.05
_SLOWEST_POLL_SECONDS = 1.0
# A proxy in front of an app answers with these while the app starts.
_NOT_YET = (502, 503, 504)


async def wait_for(url: str, app: App) -> None:
    """Raises `AppFailed` with the last thing that was wrong, once the app's `seconds` are over."""
    address, problem = url + (app.ready or "/"), "gave no answer"
    is_local = urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")
    # Loading certificates takes longer than a small app takes to start.
    client = httpx.AsyncClient(trust_env=not is_local, verify=not is_local, timeout=None)
    pause = _POLL_SECONDS
    try:
        async with client, asyncio.timeout(app.seconds):
            while True:
                try:
                    async with client.stream("GET", address) as response:
                        status = response.status_code
                    if status < 400 or not (app.ready or status in _NOT_YET):
                        return
                    problem = f"answers HTTP {status}"
                except httpx.TransportError as error:
                    problem = f"gave no answer ({error or type(error).__name__})"
                await asyncio.sleep(pause)
                pause = min(pause * 1.1, _SLOWEST_POLL_SECONDS)
    except TimeoutError:
        raise AppFailed(f"did not come up in {app.seconds:g} seconds: {address} {problem}") from None
