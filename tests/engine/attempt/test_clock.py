"""An attempt's clock, which stops while it is paused."""

import asyncio
from contextlib import suppress

import pytest

from stepscope.attempt.clock import Clock
from stepscope.errors import StopAttempt


async def test_a_pause_uses_none_of_the_time_budget():
    clock, reached = Clock(), []
    with pytest.raises(StopAttempt, match=r"0\.5 seconds"):
        async with clock.limit(0.5):
            with clock.paused():
                with clock.paused():
                    await asyncio.sleep(0.3)
                await asyncio.sleep(0.4)
            reached.append(clock.now())
            await asyncio.Event().wait()
    assert reached[0] < 0.3 < 0.49 < clock.now()


async def test_the_limit_holds_inside_an_earlier_alarm_that_was_ignored():
    clock = Clock()
    with pytest.raises(StopAttempt, match=r"0\.1 seconds"):
        async with asyncio.timeout(30), clock.limit(0.1), clock.alarm(asyncio.timeout(None), 0.01):
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
            await asyncio.Event().wait()


async def test_a_limit_that_is_due_does_not_interrupt_a_pause():
    clock, reached = Clock(), []
    with pytest.raises(StopAttempt):
        async with asyncio.timeout(30), clock.limit(0):
            with clock.paused():
                await asyncio.sleep(0.01)
                reached.append(True)
            await asyncio.Event().wait()
    assert reached
