"""Cuts an outside agent's requests into parts, so that a fork can say where one differs from its origin's."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from stepscope.data import Json

# The other fields are settings, which the gateway may have changed in the stored request.
_FIELDS = ("system", "instructions", "tools", "prompt", "state", "questions")
_HISTORIES = ("messages", "input")
_IMAGE = re.compile(r"data:image/|\[screenshot \d|[A-Za-z0-9+/=]{1000}")
_SHOWN_BEFORE, _SHOWN = 20, 60


class RequestParts:
    """This follows an attempt's requests, and gives of each only the parts that no earlier one had."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def add(self, request: Json) -> tuple[str, dict[str, str]]:
        """A hash of the whole request, and its new parts by name."""
        whole, new = hashlib.sha256(), {}
        for name, text in _parts(request):
            whole.update(digest := hashlib.sha256(json.dumps([name, text]).encode()).digest())
            if digest not in self._seen:
                self._seen.add(digest)
                new[name] = text
        return whole.hexdigest(), new


def difference(then: dict[str, str], now: dict[str, str]) -> str | None:
    """Says where the new parts of two requests differ most, so that a random id hides no real change."""
    changes = [
        (name, old, new)
        for name in then | now
        for old, new in _changed_lines(then.get(name, "").splitlines(), now.get(name, "").splitlines())
    ]
    if not changes:
        return None
    name, old, new = max(changes, key=lambda change: _changed_length(*change[1:]))
    start = max(0, _shared(old, new) - _SHOWN_BEFORE)
    was, has = (repr(line[start : start + _SHOWN]) if line else "nothing" for line in (old, new))
    count = f"; {len(changes)} lines differ" if changes[1:] else ""
    return f"{name} of the request has {has}, and had {was}{count}"


def _changed_lines(then: list[str], now: list[str]) -> Iterator[tuple[str, str]]:
    gone, come = Counter(then) - Counter(now), Counter(now) - Counter(then)
    if gone or come:
        return zip_longest(gone.elements(), come.elements(), fillvalue="")
    return (pair for pair in zip(then, now, strict=True) if pair[0] != pair[1])  # They are in another order.


def _changed_length(old: str, new: str) -> int:
    return max(len(old), len(new)) - _shared(old, new) - _shared(old[::-1], new[::-1])


def _shared(old: str, new: str) -> int:
    """How many characters two lines start with alike."""
    return next((place for place, (one, other) in enumerate(zip_longest(old, new)) if one != other), 0)


def _parts(request: Json) -> Iterator[tuple[str, str]]:
    for field in (*_FIELDS, *_HISTORIES):
        value = request.get(field)
        if field in _HISTORIES and isinstance(value, list):
            yield from ((f"message {n}", "\n".join(_texts(each))) for n, each in enumerate(value, 1))
        elif value is not None:
            yield f"`{field}`", "\n".join(_texts(value))


def _texts(value: Any) -> Iterator[str]:
    """Two screenshots of one page seldom have the same bytes, and cache marks move with each request."""
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if name != "cache_control":
                yield from _texts(inner)
    elif value is not None:
        text = str(value).encode(errors="replace").decode()
        yield "[image]" if _IMAGE.match(text) else text
