"""Makes outside text safe to print. It imports nothing of ours, so shell completion can afford it."""

import re

# These are control characters, halves of emoji, line separators, and the marks that reorder a line.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def _visible(match: re.Match[str]) -> str:
    character = match[0]
    if character == "\t":
        return "    "
    return chr(0x2400 + ord(character)) if character < " " else "\ufffd"


def clean(text: str) -> str:
    """Return text that cannot steer a terminal. Show it as `Text`, never as markup."""
    return _UNSAFE.sub(_visible, text.replace("\r\n", "\n"))


def one_line(text: str, most: int = 400) -> str:
    line = clean(" ".join(text[: most * 4].split()))
    return line if len(line) <= most and len(text) <= most * 4 else line[: most - 1] + "…"
