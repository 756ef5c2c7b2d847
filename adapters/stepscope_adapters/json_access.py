"""Reads values out of JSON that a server sent, whatever its shape."""

import json
from typing import Any

from stepscope.data import Json, from_json

# An answer stands at the end of a reply. Searching a runaway reply in full would stall the engine.
_TAIL = 32_768


def parsed(text: str | bytes) -> Any:
    """The JSON value, or None if it is not JSON."""
    try:
        return from_json(text)
    except (ValueError, RecursionError):
        return None


def dig(value: Any, *path: str | int) -> Any:
    """The value at `path`, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def string(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def amount(value: Any) -> float | None:
    """A number that can be a cost or a count: not negative, not NaN, and small enough to store."""
    return value if type(value) in (int, float) and 0 <= value < 1e15 else None


def count(value: Any) -> int | None:
    return None if amount(value) is None else int(value)


def last_object(text: str) -> Json | None:
    """The last JSON object in a model's text, which may have prose or a code fence around it."""
    text, decoder = text[-_TAIL:], json.JSONDecoder()
    found, end = None, 0
    while (start := text.find("{", end)) >= 0:
        try:
            _, end = decoder.raw_decode(text, start)
        except ValueError:
            end = start + 1
        except RecursionError:
            return None
        else:
            found = parsed(text[start:end])
    return found
