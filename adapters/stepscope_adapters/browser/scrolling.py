"""Which of a page's scroll areas one scroll moves.

The model only says up or down, so the order must reach everything: an area moves once the areas on screen
inside it are at their end. Areas side by side move together, and so do pinned ones, which never leave.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Room:
    pixels: int
    edge_shown: bool
    """Whether the area's edge on this side is on screen, so that what scrolls in can be seen."""


@dataclass(slots=True)
class Area:
    frame: str
    node: int
    up: Room
    down: Room
    step: int
    pinned: bool
    inner: list["Area"] = field(default_factory=list)

    def room(self, down: bool) -> Room:
        return self.down if down else self.up

    def pixels(self, down: bool) -> int:
        return self.room(down).pixels + sum(area.pixels(down) for area in self.inner)


def to_move(page: Area, down: bool) -> list[Area]:
    return _movable(page, down, waiting=True) or _movable(page, down, waiting=False)


def _movable(area: Area, down: bool, waiting: bool) -> list[Area]:
    """With `waiting`, an area stays as it is until its edge has come into view."""
    flowing = [found for inner in area.inner if not inner.pinned for found in _movable(inner, down, waiting)]
    pinned = [found for inner in area.inner if inner.pinned for found in _movable(inner, down, waiting)]
    room = area.room(down)
    if not flowing and room.pixels and (room.edge_shown or not waiting):
        return [area, *pinned]
    return flowing + pinned
