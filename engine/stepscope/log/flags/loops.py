"""This module finds the same action with the same result, alone or in a cycle of several."""

import re
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import islice

from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.log.flags.commands import waits

TIMES = 3
TIMES_WITH_A_WAIT = 10
"""Asking again and again whether a build has ended is honest, up to a point."""
LONGEST_CYCLE = 8

_NOISE = re.compile(
    r"(?<!\d)(\d+(\.\d+)? ?(s|ms|seconds)\b|\d+:\d\d:\d\d(\.\d+)?)|0x[0-9a-f]+|pytest-\d+|\btmp\w{8}\b"
    r"|(?:duration_ms:?|Chunk ID:|seed) [\w.]+"
)
_EXPLANATION = re.compile(r'"(description|explanation|justification)": ?"(?:[^"\\]|\\.)*"')
"""What an agent says about its call is worded anew each time, and is no part of the action."""


def without_noise(output: str) -> str:
    """Leave out what differs between two runs of one command, such as durations and temporary names."""
    return _NOISE.sub("", output)


@dataclass(slots=True)
class _Action:
    key: Hashable
    arguments: Blob | None
    output: Blob | None
    waits: bool
    digest: int | None = None


class LoopCounter:
    """This counts how often an attempt's latest actions have repeated, in constant space."""

    def __init__(self, read: Callable[[Blob], str]) -> None:
        self._read = read
        self._recent: deque[_Action] = deque(maxlen=LONGEST_CYCLE)
        self._streaks: dict[int, int] = {}
        """By the length of a cycle: how many actions in a row were the same as that many before."""

    def add(self, key: Hashable, ran: ev.Ran | None = None) -> int:
        """Return how many times the cycle that ends in this action has been made, or 0 if it is no loop."""
        call = (ran.arguments, ran.output, waits(ran.tool, ran.command)) if ran else (None, None, False)
        action, before = _Action(key, *call), self._streaks
        self._streaks = {
            length: before.get(length, 0) + 1
            for length, earlier in enumerate(self._recent, 1)
            if earlier.key == key and self._is_same(earlier, action)
        }
        self._recent.appendleft(action)
        made = ((length, 1 + streak // length) for length, streak in self._streaks.items())
        return max((times for length, times in made if times >= self._needed(length)), default=0)

    def progress(self) -> None:
        """The work has reached a state that it was never in, so what came before was no loop."""
        self._streaks = {}

    def _needed(self, length: int) -> int:
        return TIMES_WITH_A_WAIT if any(each.waits for each in islice(self._recent, length)) else TIMES

    def _is_same(self, one: _Action, other: _Action) -> bool:
        is_identical = (one.arguments, one.output) == (other.arguments, other.output)
        return is_identical or self._digest(one) == self._digest(other)

    def _digest(self, action: _Action) -> int | None:
        """An output is read only once its command has come again."""
        if action.digest is None and action.output:
            arguments = _EXPLANATION.sub("", self._read(action.arguments)) if action.arguments else ""
            action.digest = hash((arguments, without_noise(self._read(action.output))))
        return action.digest
