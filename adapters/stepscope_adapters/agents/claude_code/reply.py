"""Reads the blocks of a message of the Messages API."""

from typing import Any

from stepscope.data import Json
from stepscope_adapters.json_access import dig, string


def blocks_of(message: Any, kind: str) -> list[Json]:
    content = dig(message, "content")
    return [block for block in content if dig(block, "type") == kind] if isinstance(content, list) else []


def text_of(message: Any) -> str:
    """Of a message or a tool result, whose content is text or a list of blocks."""
    texts = (string(block.get("text")) or "" for block in blocks_of(message, "text"))
    return string(dig(message, "content")) or "\n".join(texts)
