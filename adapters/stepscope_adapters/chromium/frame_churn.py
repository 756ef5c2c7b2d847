"""This module notices frames that a page keeps replacing, such as adverts, so that nothing waits for them."""

import re
from collections import Counter

TIMES = 2


class FrameChurn:
    """A frame is known by its address, since its replacement has another id."""

    def __init__(self) -> None:
        self.addresses: set[str] = set()
        """Of the frames that keep being replaced."""
        self._address_of: dict[str, str] = {}
        self.young: set[str] = set()
        """The frames that have begun to load since the last action."""
        self._replaced: Counter[str] = Counter()

    def begin_action(self) -> None:
        """An action may replace a frame, but not the replacement as well, again and again."""
        self.young.clear()
        self._replaced.clear()

    def began(self, frame: str, url: str) -> None:
        """A frame that has only been attached has no address yet."""
        if self._address_of.get(frame):
            self.ended(frame)
        self._address_of[frame] = _address(url)
        self.young.add(frame)

    def ended(self, frame: str) -> None:
        address = self._address_of.pop(frame, None)
        if address is not None and frame in self.young:
            self.young.remove(frame)
            self._replaced[address] += 1
            if self._replaced[address] >= TIMES:
                self.addresses.add(address)

    def has_address(self, url: str) -> bool:
        return _address(url) in self.addresses

    def steady(self, frames: set[str]) -> set[str]:
        return {frame for frame in frames if self._address_of.get(frame) not in self.addresses}


def _address(url: str) -> str:
    """A query or a number often differs each time."""
    return re.sub(r"[?#].*|(?<=/)\d+(?=[^/]*$)", "", url)
