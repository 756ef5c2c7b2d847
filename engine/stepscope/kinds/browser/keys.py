"""This module reads the name of a key or a shortcut, as a solution or a model writes it."""

import re
from contextlib import suppress

_MODIFIERS = ("Control", "Alt", "Shift", "Meta")
_NAMED = (
    *("Escape", "Tab", "Enter", "Space", "Backspace", "Delete", "Insert", "Home", "End"),
    *("PageUp", "PageDown", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "ContextMenu"),
    *(f"F{number}" for number in range(1, 13)),
)
_SPELLINGS = {
    **{name.lower(): name for name in (*_MODIFIERS, *_NAMED)},
    **{way.lower(): f"Arrow{way}" for way in ("Up", "Down", "Left", "Right")},
    "ctrl": "Control",
    "controlormeta": "Control",
    "cmd": "Meta",
    "command": "Meta",
    "option": "Alt",
    "esc": "Escape",
    "return": "Enter",
    "del": "Delete",
    "selectall": "Control+a",
}
_MENTION = re.compile(
    r"\b(?:(?:ctrl|control|alt|shift|cmd|meta) ?\+ ?)+\w+|(?<=press )(?:the )?(?:esc(?:ape)?|f\d\d?)\b",
    re.IGNORECASE,
)


def keys_named_in(text: str) -> list[str]:
    """The shortcuts that a goal or a page mentions, and Escape or a function key that it says to press."""
    found = []
    for mention in _MENTION.findall(text):
        with suppress(ValueError):
            found.append(key_name(mention.lower().removeprefix("the ")))
    return found


def key_name(written: str) -> str:
    """Return the usual spelling, such as `Control+a` for `Ctrl+A`. Raises `ValueError`."""
    parts = re.split(r"\+(?=.)", "".join(written.split()) or "Space" * bool(written))
    *held, key = (_SPELLINGS.get(part.lower(), part) for part in parts)
    is_character = len(key) == 1 and key.isascii() and key.isprintable()
    if not (is_character or key in (*_NAMED, "Control+a")) or not set(held) <= set(_MODIFIERS):
        raise ValueError(f"{written[:40]!r} is no key; write one such as Escape, ArrowDown, F2 or Control+a")
    if is_character and held:
        key = key.upper() if "Shift" in held else key.lower()
    return "+".join([*(name for name in _MODIFIERS if name in held), key])
