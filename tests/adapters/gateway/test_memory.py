"""The collector runs seldom, so a request that only it can free would pile up with many agents."""

import gc

import pytest

from stepscope_adapters.gateway.upstream import AgentCall
from stepscope_adapters.models.http_request import Exchange
from support.model_server import openai_chat


def alive():
    return sum(type(each) in (AgentCall, Exchange) for each in gc.get_objects())


@pytest.mark.parametrize("stream", [False, True])
async def test_a_call_is_freed_when_it_ends(wired, stream):
    asked = {"model": "mine", "messages": [{"role": "user", "content": "Hello"}], "stream": stream}
    async with wired("openai", openai_chat("Hi")) as it, it.http() as client:
        gc.disable()
        try:
            before = alive()
            for _ in range(5):
                assert (await client.post("/chat/completions", json=asked)).is_success
            assert alive() - before <= 2  # The last call may still be ending.
        finally:
            gc.enable()
