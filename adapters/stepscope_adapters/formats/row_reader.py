"""Defines the formats that are read row by row, so that a long or growing file is never read twice."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol, runtime_checkable

from stepscope.data import Json
from stepscope.exchange.reply_owners import ReplyOwners
from stepscope.exchange.trajectory import Trajectory

PART = "stepscope_part"
"""A row from one of the file's companions has that one's name under this key."""


class RowReader(Protocol):
    """A row reader holds what it has made of one file so far."""

    def take(self, row: Json) -> None: ...

    def trajectories(self) -> Iterable[Trajectory]:
        """Return them as they now stand. Each is the same object every time."""


@runtime_checkable
class RowFormat(Protocol):
    """This is a format that has a row reader."""

    def reader(self, file: Path | None, owners: ReplyOwners) -> RowReader: ...


def read_all(reader: RowReader, rows: Iterable[Json]) -> list[Trajectory]:
    for row in rows:
        reader.take(row)
    return list(reader.trajectories())
