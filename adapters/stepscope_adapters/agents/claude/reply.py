"""Puts a streamed reply of the Messages API together."""

from collections import defaultdict
from typing import Any

from stepscope.data import Json
from stepscope_adapters.models.wire import count, dig, parsed, string

_GROWING = ("text", "thinking", "signature", "partial_json")


def assembled(stream: bytes) -> tuple[Json, Json | None]:
    """The message as far as it came, and the event that ended it: `message_stop`, `error`, or None."""
    message: Json = {}
    usage: Json = {}
    blocks: dict[int | None, Json] = {}
    pieces: defaultdict[tuple[int | None, str], list[str]] = defaultdict(list)
    last = None
    for event in (parsed(line[5:]) for line in stream.splitlines() if line.startswith(b"data:")):
        index = count(dig(event, "index"))
        match dig(event, "type"):
            case "message_start":
                message = _known(event.get("message"))
                usage = _known(message.get("usage"))
            case "content_block_start":
                blocks[index] = _known(event.get("content_block"))
            case "content_block_delta" if index in blocks:
                for name in _GROWING:
                    if piece := string(dig(event, "delta", name)):
                        pieces[index, name].append(piece)
            case "message_delta":  # the count of output tokens at the start is a placeholder
                message |= _known(event.get("delta"))
                usage |= _known(event.get("usage"))
            case "message_stop" | "error":
                last = event
                break
    for (index, name), parts in pieces.items():
        if name == "partial_json":
            blocks[index]["input"] = parsed("".join(parts))
        else:
            blocks[index][name] = "".join([string(blocks[index].get(name)) or "", *parts])
    return {**message, "content": list(blocks.values()), "usage": usage}, last


def blocks_of(message: Any, kind: str) -> list[Json]:
    content = dig(message, "content")
    return [block for block in content if dig(block, "type") == kind] if isinstance(content, list) else []


def text_of(message: Any) -> str:
    """Of a message or a tool result, whose content is text or a list of blocks."""
    texts = (string(block.get("text")) or "" for block in blocks_of(message, "text"))
    return string(dig(message, "content")) or "\n".join(texts)


def _known(fields: Any) -> Json:
    return {k: v for k, v in fields.items() if v is not None} if isinstance(fields, dict) else {}
