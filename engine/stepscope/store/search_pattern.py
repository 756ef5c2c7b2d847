"""This module finds a text or a regular expression, in any case, and refuses one that would run away."""

import math
import time

import regex

from stepscope.errors import BadInput

MAX_LENGTH = 1000
_MAX_REPEATS = 100_000
_SPARE_SECONDS, _SECONDS_PER_CHARACTER = 1.0, 5e-6


class SearchPattern:
    """`SearchPattern` is what one search looks for. Raises `BadInput` if it is empty or faulty."""

    def __init__(self, wanted: str, *, is_regex: bool = False) -> None:
        if not wanted.strip():
            raise BadInput("the text to search for is empty")
        if len(wanted) > MAX_LENGTH:
            raise BadInput(f"the text to search for has over {MAX_LENGTH:,} characters")
        self.literal = "" if is_regex else wanted
        self._wanted, self._folded, self._seconds = wanted, self.literal.casefold(), _SPARE_SECONDS
        if is_regex and _repeats(wanted) > _MAX_REPEATS:
            raise BadInput(f"the regex {wanted!r} repeats a part over {_MAX_REPEATS:,} times")
        flags = regex.IGNORECASE | regex.FULLCASE | regex.MULTILINE
        try:
            self._compiled = regex.compile(wanted if is_regex else regex.escape(wanted), flags)
        except (regex.error, ValueError, KeyError, RecursionError) as error:
            raise BadInput(f"the regex {wanted!r} is faulty: {error}") from error

    def span_in(self, text: str) -> tuple[int, int] | None:
        """Return where the first match is. Time is allowed by the character, so any store can be read."""
        if self.literal:
            match = self._compiled.search(text) if self._folded in text.casefold() else None
            return match.span() if match else None
        allowed = min(self._seconds, _SPARE_SECONDS) + len(text) * _SECONDS_PER_CHARACTER
        began = time.thread_time()
        try:
            match = self._compiled.search(text, timeout=max(allowed, 0.001))
        except (TimeoutError, MemoryError):
            raise BadInput(
                f"the regex {self._wanted!r} takes too long; avoid a repeat inside a repeat, and a leading .*"
            ) from None
        self._seconds = allowed - (time.thread_time() - began)
        return match.span() if match else None


def _repeats(pattern: str) -> int:
    """Compiling unrolls counted repeats and has no time limit. Those of groups may multiply."""
    counts = [(group, max(1, int(count))) for group, count in regex.findall(r"(\)?)\s*\{(\d+)", pattern)]
    single = max((count for group, count in counts if not group), default=1)
    return single * math.prod(count for group, count in counts if group)
