"""An attempt's clock, which stops while it is paused."""

import asyncio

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
