"""Streamed replies of the Messages API, as scripts for `ModelServer`.

    with ModelServer(in_turn(bash("ls"), say("Done."))) as server:
        ...

Every reply counts 1,000 fresh, 3,000 cached and 100 output tokens: `CALL_USD` at `MODEL`'s list price.
"""

import json
import re
from itertools import count

from support.model_server import Reply, in_turn

MODEL = "claude-sonnet-4-5"
CALL_USD = (1000 * 3 + 3000 * 0.30 + 100 * 15) / 1e6

_ids = count(1)


def events(request, blocks, stop_reason):
    """A reply's server-sent events. As in the real API, only the last count of output tokens is true."""
    usage = {"input_tokens": 1000, "cache_read_input_tokens": 3000, "output_tokens": 1}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "content": []}
    yield _event("message_start", message={**message, "model": request.json["model"], "usage": usage})
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            opening, text = {**block, "text": ""}, block["text"]
            kind, field = "text_delta", "text"
        else:
            opening, text = {**block, "id": f"toolu_{next(_ids)}", "input": {}}, json.dumps(block["input"])
            kind, field = "input_json_delta", "partial_json"
        yield _event("content_block_start", index=index, content_block=opening)
        for half in (text[: len(text) // 2], text[len(text) // 2 :]):
            yield _event("content_block_delta", index=index, delta={"type": kind, field: half})
        yield _event("content_block_stop", index=index)
    yield _event("message_delta", delta={"stop_reason": stop_reason}, usage={"output_tokens": 100})
    yield _event("message_stop")


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def streamed(pieces):
    return Reply(pieces, headers={"content-type": "text/event-stream"})


def say(text, stop_reason="end_turn"):
    return lambda request: streamed(events(request, [{"type": "text", "text": text}], stop_reason))


def use(tool, **arguments):
    block = {"type": "tool_use", "name": tool, "input": arguments}
    return lambda request: streamed(events(request, [block], "tool_use"))


def bash(command, **arguments):
    return use("Bash", command=command, **arguments)


def last_message(request):
    """What the agent was last told, as JSON text."""
    return json.dumps(next(m for m in reversed(request.json["messages"]) if m["role"] == "user")["content"])


def by_task(**scripts):
    """Per task, its replies in turn. The prompt must start with `NAME: add`."""
    turns = {name: in_turn(*replies) for name, replies in scripts.items()}
    return lambda request: turns[task_of(request)](request)


def task_of(request):
    return re.search(r"(\w+): add", json.dumps(request.json["messages"][0]))[1]
