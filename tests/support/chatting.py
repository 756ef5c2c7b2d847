"""Small conversations and decisions for the tests of chat routes."""

import math

import pytest

from stepscope.errors import StopAttempt
from stepscope.models.base import Conversation, Message, Tool
from support.model_server import anthropic_message, openai_chat, openai_response

SAYS = {"openai": openai_chat, "openai-responses": openai_response, "anthropic": anthropic_message}
every_api = pytest.mark.parametrize("api", SAYS)


def thinks(api, thought, text=None, **keys):
    return SAYS[api](text, **{"reasoning_content" if api == "openai" else "thinking": thought}, **keys)


def conversation():
    bash = Tool("bash", "Run a command", {"type": "object", "properties": {"command": {"type": "string"}}})
    return Conversation("You write code.", [bash], [Message("user", "Fix it.")])


async def two_turns(b):
    talk = conversation()
    said = await b.model.chat(talk)
    talk.messages += [said, *(Message("tool", "a.py", answers=call.id) for call in said.calls)]
    return said, await b.model.chat(talk)


async def reason(awaitable):
    with pytest.raises(StopAttempt) as ended:
        await awaitable
    return ended.value.reason


def with_logprobs(*places, api="openai"):
    """Each place is a token, or the probabilities of its candidates with the written one first."""
    content = []
    for place in places:
        candidates = {place: 1} if isinstance(place, str) else place
        listed = [
            {"token": t, "bytes": list(t.encode()), "logprob": math.log(p)} for t, p in candidates.items()
        ]
        content.append(listed[0] | {"top_logprobs": listed})
    reply = SAYS[api]("".join(entry["token"] for entry in content))
    if api == "openai":
        reply["choices"][0]["logprobs"] = {"content": content}
    else:
        reply["output"][0]["content"][0]["logprobs"] = content
    return reply
