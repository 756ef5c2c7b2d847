"""The server-sent events in which each chat API streams a given reply. Every text comes in two pieces."""

import json


def event(data, name=None):
    return (f"event: {name}\n" if name else "").encode() + f"data: {json.dumps(data)}\n\n".encode()


def stream_of(reply, *, usage=True):
    """A list of events, or None for what is no well-formed chat reply.

    Chat Completions sends its counts only to a client that asks for them, which `usage` says.
    """
    if reply.get("object") == "chat.completion" and isinstance(_message(reply), dict):
        return [*map(event, _chunks(reply, usage)), b"data: [DONE]\n\n"]
    if reply.get("type") == "message" and isinstance(reply.get("content"), list):
        return [event(data, data["type"]) for data in _message_events(reply)]
    if reply.get("object") == "response" and isinstance(reply.get("output"), list):
        numbered = (data | {"sequence_number": n} for n, data in enumerate(_response_events(reply)))
        return [event(data, data["type"]) for data in numbered]
    return None


def _message(completion):
    return (completion.get("choices") or [{}])[0].get("message")


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chunks(reply, usage):
    head = {k: v for k, v in reply.items() if k not in ("choices", "usage")}
    head["object"] = "chat.completion.chunk"
    choice, message = dict(reply["choices"][0]), dict(_message(reply))
    del choice["message"]

    def chunk(delta, **fields):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None, **fields}]}

    names = ("reasoning", "reasoning_content", "content", "refusal")
    texts = {name: message.pop(name) for name in names if isinstance(message.get(name), str)}
    calls = message.pop("tool_calls", None) or []
    yield chunk(message)
    if tokens := (choice.pop("logprobs", None) or {}).get("content"):
        del texts["content"]
    for name, text in texts.items():
        yield from (chunk({name: half}) for half in _halves(text))
    for token in tokens or []:
        yield chunk({"content": token["token"]}, logprobs={"content": [token]})
    for index, call in enumerate(calls):
        yield chunk(
            {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        )
        for half in _halves(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
    yield chunk({}, **choice)
    if usage and "usage" in reply:
        yield head | {"choices": [], "usage": reply["usage"]}


def _message_events(reply):
    """As in the real API, only the last count of output tokens is true."""
    usage = reply.get("usage") or {}
    opening = reply | {"content": [], "stop_reason": None, "usage": usage and usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": opening}
    yield {"type": "ping"}
    for index, block in enumerate(reply["content"]):
        empty, deltas = _block_deltas(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = {name: reply.get(name) for name in ("stop_reason", "stop_sequence")}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": usage.get("output_tokens")}}
    yield {"type": "message_stop"}


def _block_deltas(block):
    match block["type"]:
        case "text":
            return {"text": ""}, [{"type": "text_delta", "text": half} for half in _halves(block["text"])]
        case "thinking":
            deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(block["thinking"])]
            signed = {"type": "signature_delta", "signature": block["signature"]}
            return {"thinking": "", "signature": ""}, [*deltas, signed]
        case "tool_use":
            halves = _halves(json.dumps(block["input"]))
            return {"input": {}}, [{"type": "input_json_delta", "partial_json": half} for half in halves]
    return {}, []


def _response_events(reply):
    opening = {
        "status": "in_progress",
        "output": [],
        "usage": None,
        "error": None,
        "incomplete_details": None,
    }
    yield {"type": "response.created", "response": reply | opening}
    for index, item in enumerate(reply["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty = {
            "message": {"content": []},
            "reasoning": {"summary": [], "encrypted_content": None},
            "function_call": {"arguments": ""},
        }[item["type"]]
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        yield from (data | place for data in _item_events(item))
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{reply['status']}", "response": reply}


def _item_events(item):
    for half in _halves(item["arguments"]) if "arguments" in item else ():
        yield {"type": "response.function_call_arguments.delta", "delta": half}
    for n, part in enumerate(item.get("summary", [])):
        yield {
            "type": "response.reasoning_summary_part.added",
            "summary_index": n,
            "part": part | {"text": ""},
        }
        for half in _halves(part["text"]):
            yield {"type": "response.reasoning_summary_text.delta", "summary_index": n, "delta": half}
    for n, part in enumerate(item.get("content", [])):
        field = "refusal" if part["type"] == "refusal" else "text"
        yield {"type": "response.content_part.added", "content_index": n, "part": part | {field: ""}}
        for half in _halves(part[field]):
            yield {
                "type": f"response.{part['type']}.delta",
                "content_index": n,
                "delta": half,
                "logprobs": [],
            }
