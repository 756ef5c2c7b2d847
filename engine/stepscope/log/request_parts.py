"""Cuts an outside agent's requests into parts, so that a fork can say where one differs from its origin's."""

import hashlib
import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from stepscope.data import Json

# The other fields are settings, which the gateway may have changed in the stored request.
_FIELDS = ("system", "instructions", "tools", "prompt", "state", "questions")
_HISTORIES = ("messages", "input")
_IMAGE = re.compile(r"data:image/|[A-Za-z0-9+/=]{1000}")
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
    """Says where the new parts of two requests first differ."""
    names = [name for name in then | now if then.get(name) != now.get(name)]
    if not names:
        return None
    name, more = names[0], f" (and {len(names) - 1} more)" if names[1:] else ""
    if name not in then or name not in now:
        return f"{name} {'was' if name in then else 'is'} new at this step, and {_rest(name in then)}{more}"
    pairs = enumerate(zip_longest(then[name], now[name]))
    start = max(0, next(place for place, (old, new) in pairs if old != new) - _SHOWN_BEFORE)
    was, has = (parts[name][start : start + _SHOWN] for parts in (then, now))
    return f"{name} of the request has {has!r}, and had {was!r}{more}"


def _rest(was_new: bool) -> str:
    return "is now missing or unchanged" if was_new else "was missing or unchanged in the origin"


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
