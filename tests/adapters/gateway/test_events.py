"""A reply that was streamed through the gateway is stored whole enough to be streamed again."""

import json

import pytest

from stepscope_adapters.gateway.dialects import CHAT, MESSAGES, RESPONSES
from stepscope_adapters.gateway.events import events_of
from support.model_server import anthropic_message, openai_chat, openai_response, streamed

HELLO = [{"role": "user", "content": "Hello"}]


async def chat(it):
    counted = {"include_usage": True}
    async with it.openai().chat.completions.stream(
        model="m", messages=HELLO, stream_options=counted
    ) as events:
        return await events.get_final_completion()


async def responses(it):
    async with it.openai().responses.stream(model="m", input=HELLO) as events:
        deltas = [event.delta async for event in events if event.type == "response.output_text.delta"]
        assert "".join(deltas) == "Looking."
        return await events.get_final_response()


async def messages(it):
    async with it.anthropic().messages.stream(model="m", messages=HELLO, max_tokens=9) as events:
        return await events.get_final_message()


@pytest.mark.parametrize(
    ("api", "wire", "ask", "reply"),
    [
        ("openai", CHAT, chat, openai_chat("Looking.", bash="ls", reasoning_content="Hm.")),
        ("openai", RESPONSES, responses, openai_response("Looking.", bash="ls", thinking="Hm.")),
        ("anthropic", MESSAGES, messages, anthropic_message("Looking.", bash="ls", thinking="Hm.")),
    ],
    ids=["chat", "responses", "messages"],
)
async def test_the_sdk_reads_the_same_reply_from_the_stored_one(wired, api, wire, ask, reply):
    def again(request):
        return streamed(b"".join(events_of(wire, json.loads(it.calls[0].reply.data), request.json)))

    async with wired(api, reply, again) as it:
        first, second = await ask(it), await ask(it)
    assert first.model_dump_json(warnings=False) == second.model_dump_json(warnings=False)
    assert it.decisions == [("bash", "ls")] * 2
    assert it.calls[0].cost_usd == it.calls[1].cost_usd == 0.012
