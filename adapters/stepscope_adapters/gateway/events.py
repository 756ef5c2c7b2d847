"""Turns a stored reply back into the events of a stream, so that it can be served to any client."""

from collections.abc import Iterator
from typing import Any

from stepscope.data import Json, to_json
from stepscope_adapters.gateway.dialects import CHAT, MESSAGES, WireFormat
from stepscope_adapters.json_access import dig, listed

_BLOCK_DELTAS = {"text": "text_delta", "thinking": "thinking_delta", "signature": "signature_delta"}


def events_of(wire: WireFormat, reply: Json, request: Json) -> list[bytes]:
    """The server-sent events that answer `request` with `reply`. Each text comes in one piece."""
    if wire is CHAT:
        chunks = _chunks(reply, with_usage=bool(dig(request, "stream_options", "include_usage")))
        return [*(b"data: %s\n\n" % to_json(chunk) for chunk in chunks), b"data: [DONE]\n\n"]
    if wire is MESSAGES:
        events = list(_message_events(reply))
    else:
        events = [event | {"sequence_number": n} for n, event in enumerate(_response_events(reply))]
    return [b"event: %s\ndata: %s\n\n" % (event["type"].encode(), to_json(event)) for event in events]


def _chunks(reply: Json, *, with_usage: bool) -> Iterator[Json]:
    head = {name: value for name, value in reply.items() if name != "usage"}
    head["object"] = "chat.completion.chunk"
    for index, choice in enumerate(listed(reply.get("choices"))):
        delta = dict(choice.get("message") or {})
        if calls := listed(delta.get("tool_calls")):
            delta["tool_calls"] = [call | {"index": n} for n, call in enumerate(calls)]
        said = {"index": index, "delta": delta, "logprobs": choice.get("logprobs"), "finish_reason": None}
        yield head | {"choices": [said]}
        yield head | {
            "choices": [{"index": index, "delta": {}, "finish_reason": choice.get("finish_reason")}]
        }
    if with_usage and reply.get("usage"):
        yield head | {"choices": [], "usage": reply["usage"]}


def _message_events(reply: Json) -> Iterator[Json]:
    stop = {name: reply.get(name) for name in ("stop_reason", "stop_sequence")}
    yield {"type": "message_start", "message": reply | {"content": []} | dict.fromkeys(stop)}
    for index, block in enumerate(listed(reply.get("content"))):
        texts = {name: block[name] for name in _BLOCK_DELTAS if name in block}
        empty: Json = dict.fromkeys(texts, "")
        deltas = [{"type": _BLOCK_DELTAS[name], name: text} for name, text in texts.items()]
        if "input" in block:
            empty["input"] = {}
            deltas.append({"type": "input_json_delta", "partial_json": to_json(block["input"]).decode()})
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": stop, "usage": reply.get("usage") or {}}
    yield {"type": "message_stop"}


def _response_events(reply: Json) -> Iterator[Json]:
    yield {
        "type": "response.created",
        "response": reply | {"status": "in_progress", "output": [], "usage": None},
    }
    for index, item in enumerate(listed(reply.get("output"))):
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item.get("type"), {})
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        yield from (
            {"output_index": index, "item_id": item.get("id")} | event for event in _item_events(item)
        )
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{reply.get('status') or 'completed'}", "response": reply}


def _item_events(item: Any) -> Iterator[Json]:
    if item.get("type") == "function_call":
        yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
        yield {
            "type": "response.function_call_arguments.done",
            "name": item["name"],
            "arguments": item["arguments"],
        }
    for index, part in enumerate(listed(item.get("content")) if item.get("type") == "message" else []):
        field, place = "refusal" if part["type"] == "refusal" else "text", {"content_index": index}
        yield {"type": "response.content_part.added", "part": part | {field: ""}} | place
        yield {"type": f"response.{part['type']}.delta", "delta": part[field], "logprobs": []} | place
        yield {"type": f"response.{part['type']}.done", field: part[field], "logprobs": []} | place
        yield {"type": "response.content_part.done", "part": part} | place
