"""Reads an agent's JSON requests and writes them again, without doing the same part twice."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from stepscope.data import Json, to_json

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])


@dataclass(frozen=True)
class _Field:
    """This is the value of one field: as it came, as it was read, and as it is sent on."""

    received: memoryview
    value: Any
    written: bytes

    @classmethod
    def of(cls, received: memoryview, earlier: "_Field | None") -> "_Field":
        if earlier and isinstance(earlier.value, list) and earlier.value:
            end = len(earlier.received) - 1
            after = bytes(received[end : end + 1])
            if after in (b",", b"]") and bytes(received).startswith(earlier.received[:end]):
                if after == b"]":
                    return cls(received, earlier.value, earlier.written)
                new = msgspec.json.decode(b"[" + received[end + 1 :])
                parts = memoryview(earlier.written)[:-1], msgspec.json.encode(new)[1:]
                return cls(received, earlier.value + new, b",".join(parts))
        value = msgspec.json.decode(received)
        return cls(received, value, msgspec.json.encode(value))


class RequestJson:
    """Each request repeats the tools and messages of the one before, so this keeps those for the next.

    Requests share their values, so nobody may change one in place.
    """

    def __init__(self) -> None:
        self._fields: dict[str, _Field] = {}

    def read(self, data: bytes) -> Json | None:
        """None unless it is a JSON object."""
        with suppress(ValueError, RecursionError):
            self._fields = {
                name: _Field.of(memoryview(raw), self._fields.get(name))
                for name, raw in _FIELDS.decode(data).items()
            }
            return {name: field.value for name, field in self._fields.items()}
        with suppress(ValueError, RecursionError):  # Python's own parser also takes half an emoji, and NaN.
            return body if isinstance(body := json.loads(data), dict) else None
        return None

    def write(self, body: Json) -> bytes:
        """Compact UTF-8 JSON."""
        parts: list[bytes] = []
        for name, value in body.items():
            known = self._fields.get(name)
            written = known.written if known and known.value is value else to_json(value)
            parts += (b"," if parts else b"", to_json(name), b":", written)
        return b"".join((b"{", *parts, b"}"))
