"""Anthropic's Messages API. It has no logprobs, so its decisions have no probabilities."""

from itertools import groupby
from typing import Any, ClassVar

from stepscope.data import Json
from stepscope.errors import Ended
from stepscope.model import Conversation, Message, ToolCall
from stepscope.outcomes import Reason
from stepscope_adapters.models.chat import CHAT_LIMITS, ChatRoute, Completion, given
from stepscope_adapters.models.pricing import Usage, charged
from stepscope_adapters.models.wire import count, dig, string


class Anthropic(ChatRoute):
    url = "https://api.anthropic.com"
    url_variable = "ANTHROPIC_BASE_URL"
    key_variable = "ANTHROPIC_API_KEY"
    path = "/v1/messages"
    optional_fields: ClassVar = {"cache_control": ("cache_control",)}

    @classmethod
    def defaults(cls, url: str) -> Json:
        return CHAT_LIMITS | {"max_tokens": 8192}

    def headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def chat_body(self, conversation: Conversation) -> Json:
        config = self.seat.config
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in conversation.tools
        ]
        return given(
            max_tokens=config.max_tokens,
            temperature=config.temperature,
            output_config={"effort": config.reasoning_effort} if config.reasoning_effort else None,
            # Writing to the cache costs extra, and pays only in a conversation that goes on.
            cache_control={"type": "ephemeral"} if tools else None,
            system=conversation.system or None,
            tools=tools or None,
            messages=_sent(conversation.messages),
        )

    def usage(self, usage: Any) -> Usage:
        fresh = count(dig(usage, "input_tokens"))
        read = count(dig(usage, "cache_read_input_tokens")) or 0
        written = count(dig(usage, "cache_creation_input_tokens")) or 0
        return Usage(
            input=None if fresh is None else fresh + read + written,
            output=count(dig(usage, "output_tokens")),
            cache_read=read,
            cache_write=written,
            cache_write_1h=count(dig(usage, "cache_creation", "ephemeral_1h_input_tokens")) or 0,
            charged=charged(usage),
        )

    def reasoning(self, reply: Any) -> str | None:
        return _joined(reply, "thinking") or None

    def completion(self, reply: Json) -> Completion:
        stop = reply.get("stop_reason")
        if stop == "max_tokens":
            raise Ended(Reason.TRUNCATED, "the reply was cut off at the token limit; raise max_tokens")
        if stop == "model_context_window_exceeded":
            raise Ended(Reason.TRUNCATED, "the reply was cut off at the end of the model's context")
        if stop == "refusal":
            raise Ended(Reason.REQUEST_REFUSED, "the model refused to answer")
        if not isinstance(reply.get("content"), list):
            raise Ended(Reason.API_ERROR, "the reply holds no message")
        calls = tuple(map(_call, _blocks(reply, "tool_use")))
        # Either would otherwise pass for a claim of done.
        if stop in ("pause_turn", "schema_enforcement_failed") or (stop == "tool_use" and not calls):
            raise Ended(Reason.API_ERROR, f"the reply stopped unfinished, with {stop}")
        return Completion(Message("assistant", _joined(reply, "text"), calls, raw=reply["content"]), [])


def _blocks(reply: Any, kind: str) -> list[Json]:
    content = dig(reply, "content")
    return [block for block in content if dig(block, "type") == kind] if isinstance(content, list) else []


def _joined(reply: Any, kind: str) -> str:
    return "\n".join(filter(None, (string(block.get(kind)) for block in _blocks(reply, kind))))


def _call(block: Json) -> ToolCall:
    arguments = block.get("input")
    return ToolCall(
        id=string(block.get("id")) or "",
        name=string(block.get("name")) or "",
        arguments=arguments if isinstance(arguments, dict) else None,
    )


def _sent(messages: list[Message]) -> list[Json]:
    sent: list[Json] = []
    for role, run in groupby(messages, lambda message: message.role):
        if role == "tool":  # the results of one turn's calls must share a message
            results = [{"type": "tool_result", "tool_use_id": m.answers, "content": m.text} for m in run]
            sent.append({"role": "user", "content": results})
        elif role == "user":
            sent += [{"role": "user", "content": message.text} for message in run]
        else:  # the API may answer with nothing, and refuses to be sent that
            sent += [{"role": "assistant", "content": blocks} for blocks in map(_said, run) if blocks]
    return sent


def _said(message: Message) -> list[Any]:
    """The blocks as they came, since thinking is signed."""
    blocks = message.raw or [
        {"type": "text", "text": message.text},
        *(
            {"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments or {}}
            for c in message.calls
        ),
    ]
    return [block for block in blocks if dig(block, "type") != "text" or str(block.get("text")).strip()]
