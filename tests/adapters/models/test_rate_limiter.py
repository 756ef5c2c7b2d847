import asyncio
import threading
import time

import pytest

from stepscope.errors import ModelDown
from support.model_server import error, system_one


def in_groups_of(size):
    """Answers only when that many requests are in flight."""
    together = threading.Barrier(size, timeout=60)

    def script(request):
        together.wait()
        return system_one(request)

    return script


async def test_concurrency_is_reached_and_never_passed(bench):
    b = bench("systemone", in_groups_of(3), concurrency=3)
    await asyncio.gather(*(b.decide() for _ in range(12)))
    assert len({request.port for request in b.requests}) == 3


async def test_requests_keep_their_pace(bench):
    b = bench("systemone", system_one, requests_per_minute=600)
    await b.decide()
    started = time.monotonic()
    await asyncio.gather(*(b.decide() for _ in range(4)))
    assert time.monotonic() - started >= 0.3


async def test_a_bad_key_keeps_waiting_requests_from_leaving(bench):
    b = bench("systemone", error(401), concurrency=1)
    endings = await asyncio.gather(*(b.decide() for _ in range(5)), return_exceptions=True)
    assert {type(ending) for ending in endings} == {ModelDown}
    assert len(b.requests) == 1


async def test_a_model_that_is_down_is_not_asked(bench):
    b = bench("systemone", system_one)
    b.model.context.services.down["subject"] = "no credit"
    with pytest.raises(ModelDown, match="no credit"):
        await b.decide()
    assert b.requests == b.calls == []


async def test_requests_in_flight_together_share_the_hourly_price(bench):
    grouped = in_groups_of(4)

    def slow(request):
        reply = grouped(request)
        time.sleep(0.2)
        return reply

    b = bench("systemone", slow, usd_per_hour=3600)
    started = time.monotonic()
    await asyncio.gather(*(b.decide() for _ in range(4)))
    assert 0.2 <= sum(call.cost_usd for call in b.calls) <= time.monotonic() - started
    assert {call.cost_source for call in b.calls} == {"estimate from usd_per_hour"}
