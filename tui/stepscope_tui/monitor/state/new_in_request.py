"""Finds what a request adds to the conversation that the request before it had sent."""

import json
from collections.abc import Iterator
from textwrap import indent
from typing import Any

from stepscope.log import events as ev
from stepscope_tui.monitor.state.step_view import StepView

_HISTORIES = ("messages", "input")
_MAX_STEPS_BACK = 50


def call_before(step_view: StepView, call: ev.Called) -> ev.Called | None:
    """Return the latest call of the same conversation that was answered in an earlier step."""
    steps = step_view.steps[max(0, call.step - 1 - _MAX_STEPS_BACK) : call.step - 1]
    calls = (each for step in reversed(steps) for each in reversed(step.calls) if not each.error)
    same = call.role, call.conversation
    return next((each for each in calls if (each.role, each.conversation) == same), None)


def parts(before: str, now: str) -> dict[str, str]:
    """Return the new and changed messages and settings as plain text, by name.

    It is empty unless the second request goes on with the conversation of the first.
    """
    try:
        old, new = (_named(json.loads(request)) for request in (before, now))
    except (ValueError, RecursionError):
        return {}
    if not any(name.startswith("message ") and old.get(name) == part for name, part in new.items()):
        return {}
    news = {name + " (changed)" * (name in old): part for name, part in new.items() if old.get(name) != part}
    return news | (
        {"left out": ", ".join(gone)} if (gone := [name for name in old if name not in new]) else {}
    )


def _named(request: Any) -> dict[str, str]:
    if not isinstance(request, dict):
        return {}
    history = next((key for key in _HISTORIES if isinstance(request.get(key), list)), None)
    if history is None:
        return {}
    settings = {"settings": {key: value for key, value in request.items() if key != history}}
    messages = {f"message {n}": each for n, each in enumerate(request[history], 1)}
    return {name: "\n".join(_lines("content", part)) for name, part in (settings | messages).items()}


def _lines(name: str, value: Any) -> Iterator[str]:
    """A cache mark moves with each request, and turns a plain text into a block. Neither is a change."""
    if isinstance(value, list):
        for part in value:
            yield from _lines(name, part)
    elif isinstance(value, dict) and value.get("type") == "text" and "text" in value:
        yield from _lines(name, value["text"])
    elif isinstance(value, dict):
        for key, part in value.items():
            yield from _lines(key, part) if key != "cache_control" else ()
    elif value not in (None, ""):
        yield f"{name}:\n{indent(value, '  ')}" if "\n" in str(value) else f"{name}: {value}"
