"""This module copies immutable records with their leaves changed, such as paths that have moved."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel

T = TypeVar("T")


def rewritten(value: T, change: Callable[[Any], Any]) -> T:
    result: Any
    if isinstance(value, BaseModel):
        fields = {name: getattr(value, name) for name in type(value).model_fields}
        changed = {name: new for name, old in fields.items() if (new := rewritten(old, change)) != old}
        result = value.model_copy(update=changed) if changed else value
    elif isinstance(value, list | tuple):
        result = type(value)(rewritten(item, change) for item in value)
    elif isinstance(value, dict):
        result = {change(key): rewritten(item, change) for key, item in value.items()}
    else:
        result = change(value)
    return result  # type: ignore[no-any-return]
