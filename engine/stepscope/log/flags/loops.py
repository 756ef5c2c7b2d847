"""This module finds the same action with the same result, alone or in a cycle of several."""

import re
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from stepscope.data import Blob

TIMES = 3
LONGEST_CYCLE = 8

_NOISE = re.compile(
    r"(?<!\d)(\d+(\.\d+)? ?(s|ms|seconds)\b|\d+:\d\d:\d\d(\.\d+)?)|0x[0-9a-f]+|pytest-\d+|\btmp\w{8}\b"
    r"|(?:duration_ms:?|Chunk ID:|seed) [\w.]+"
)


def without_noise(output: str) -> str:
    """Leave out what differs between two runs of one command, such as durations and temporary names."""
    return _NOISE.sub("", output)


@dataclass(slots=True)
class _Action:
    key: Hashable
    output: Blob | None
    digest: int | None = None


class LoopCounter:
    """This counts how often an attempt's latest actions have repeated, in constant space."""

    def __init__(self, read: Callable[[Blob], str]) -> None:
        self._read = read
        self._recent: deque[_Action] = deque(maxlen=LONGEST_CYCLE)
        self._streaks: dict[int, int] = {}
        """By the length of a cycle: how many actions in a row were the same as that many before."""

    def add(self, key: Hashable, output: Blob | None = None) -> int:
        """Return how many times the cycle that ends in this action has been made."""
        action, before = _Action(key, output), self._streaks
        self._streaks = {
            length: before.get(length, 0) + 1
            for length, earlier in enumerate(self._recent, 1)
            if earlier.key == key and self._same_output(earlier, action)
        }
        self._recent.appendleft(action)
        return 1 + max((streak // length for length, streak in self._streaks.items()), default=0)

    def progress(self) -> None:
        """The work has reached a state that it was never in, so what came before was no loop."""
        self._streaks = {}

    def _same_output(self, one: _Action, other: _Action) -> bool:
        return one.output == other.output or self._digest(one) == self._digest(other)

    def _digest(self, action: _Action) -> int | None:
        """An output is read only once its command has come again."""
        if action.digest is None and action.output:
            action.digest = hash(without_noise(self._read(action.output)))
        return action.digest
