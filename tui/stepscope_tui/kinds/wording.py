"""This module puts a kind's name and its own events into words."""

from stepscope.data import Blob
from stepscope.log.events import UnknownEvent
from stepscope_tui.text import one_line


def kind_name(kind: str) -> str:
    """A kind from a file, `"my_module:Name"`, goes by the name of its class."""
    return one_line(kind.rpartition(":")[2])


def event_fields(event: UnknownEvent) -> list[tuple[str, str]]:
    """Return each field's name and value. Both are outside text, which the caller must mask and clean."""

    def shown(value: object) -> str:
        if isinstance(value, list):
            return ", ".join(map(shown, value))
        if isinstance(value, dict):
            return "(" + ", ".join(f"{key}: {shown(part)}" for key, part in value.items()) + ")"
        return f"blob {value.sha256[:12]}" if isinstance(value, Blob) else str(value)

    return [(name, shown(value)) for name, value in event.fields.items()]


def event_line(event: UnknownEvent) -> str:
    return f"{event.type}: " + " · ".join(f"{name} {value}" for name, value in event_fields(event))
