"""This module decides which of a page's scroll areas one scroll moves.

The model only says up or down, so the order must reach everything: an area moves once the areas on screen
inside it are at their end. Areas side by side move together, and so do pinned ones, which never leave.
A long or endless inner area rests after its turn, and is returned to when the area around it is at its end.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

FIRST_TURN = 5
"""Scrolls in a row for an inner area."""
_GROWTH = 4
"""Of each later turn, so that little is spent on going back and forth."""


@dataclass(frozen=True, slots=True)
class Room:
    """`Room` says how far an area can scroll in one direction."""

    pixels: int
    edge_shown: bool
    """Whether the area's edge on this side is on screen, so that what scrolls in can be seen."""


@dataclass(slots=True)
class Area:
    """An area is a part of a page that scrolls, with the areas inside it."""

    frame: str
    node: int
    up: Room
    down: Room
    step: int
    pinned: bool
    away: bool = False
    """Off screen."""
    holder: tuple[str, int] | None = None
    """For the page in a frame: its iframe, as a frame and a node."""
    inner: list["Area"] = field(default_factory=list)

    def room(self, down: bool) -> Room:
        return self.down if down else self.up


@dataclass(slots=True)
class _Turn:
    length: int = FIRST_TURN
    used: int = 0


class ScrollOrder:
    """`ScrollOrder` tracks how far each inner area has come in its turn. Changing direction starts afresh."""

    def __init__(self) -> None:
        self._down = True
        self._turns: dict[tuple[str, int], _Turn] = {}

    def pixels(self, area: Area, down: bool, away: bool = False) -> int:
        """All that scrolling on in one direction would bring."""
        away |= area.away
        own = area.room(down).pixels if not away or self._rests(area, down) else 0
        return own + sum(self.pixels(inner, down, away) for inner in area.inner)

    def wake(self, page: Area, down: bool) -> list[Area]:
        """When nothing else can move, the outermost resting area gets a new turn. Returns the way to it."""
        if self._movable(page, down, waiting=True):
            return []
        ways = list(self._resting(page, down))
        if not ways:
            return []
        first = min(ways, key=lambda way: (len(way), self._turn(way[-1]).length))
        for way in ways:
            together = len(way) == len(first) and not (way[-1].away or first[-1].away)
            if way is first or together:
                turn = self._turn(way[-1])
                turn.length, turn.used = turn.length * _GROWTH, 0
        return first

    def take(self, page: Area, down: bool) -> list[Area]:
        """The areas that this scroll moves."""
        if down != self._down:
            self._down, self._turns = down, {}
        areas = self._movable(page, down, waiting=True) or self._movable(page, down, waiting=False)
        for area in areas:
            if area is not page and not area.pinned:
                self._turn(area).used += 1
        return areas

    def _turn(self, area: Area) -> _Turn:
        return self._turns.setdefault((area.frame, area.node), _Turn())

    def _rests(self, area: Area, down: bool) -> bool:
        turn = self._turn(area)
        return down == self._down and turn.used >= turn.length

    def _resting(self, area: Area, down: bool) -> Iterator[list[Area]]:
        for inner in area.inner:
            if inner.room(down).pixels and self._rests(inner, down):
                yield [inner]
            yield from ([inner, *way] for way in self._resting(inner, down))

    def _movable(self, area: Area, down: bool, waiting: bool) -> list[Area]:
        """With `waiting`, an area stays as it is until its edge has come into view."""
        flowing: list[Area] = []
        pinned: list[Area] = []
        for inner in area.inner:
            if not inner.away:
                (pinned if inner.pinned else flowing).extend(self._movable(inner, down, waiting))
        room = area.room(down)
        if not flowing and room.pixels and (room.edge_shown or not waiting) and not self._rests(area, down):
            return [area, *pinned]
        return flowing + pinned
