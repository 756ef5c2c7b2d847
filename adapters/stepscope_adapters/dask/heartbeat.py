"""Notices a frozen worker or scheduler. Dask takes minutes for the one, and never notices the other."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any

BEAT_SECONDS = 3.0
_MAX_MISSED = 10
"""Beats are counted, and not seconds: an engine that was itself suspended knows nothing of the others."""


async def silent_workers(client: Any) -> AsyncIterator[set[str]]:
    """At each beat, yield the workers whose heartbeats have stopped. Raise `OSError` if the scheduler's
    has.
    """
    seen: dict[str, float] = {}
    missed: Counter[str] = Counter()
    while True:
        await asyncio.sleep(BEAT_SECONDS)
        before, seen = seen, await _last_seen(client)
        missed = Counter({name: missed[name] + 1 for name in seen if seen[name] == before.get(name)})
        yield {name for name, beats in missed.items() if beats >= _MAX_MISSED}


async def _last_seen(client: Any) -> dict[str, float]:
    asking = asyncio.ensure_future(client.scheduler.identity())
    try:
        for _ in range(_MAX_MISSED):
            await asyncio.wait([asking], timeout=BEAT_SECONDS)
            if asking.done():
                return {name: worker["last_seen"] for name, worker in asking.result()["workers"].items()}
        raise TimeoutError("the scheduler does not answer")
    finally:
        asking.cancel()
