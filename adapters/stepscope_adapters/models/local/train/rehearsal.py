"""This module holds examples of what the shipped head knows, which `fit` mixes in so that it is kept.

They are those of the first generated goals. `make rehearsal` writes their file.
"""

import lzma
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from stepscope.data import from_json, to_json
from stepscope_adapters.models.local.train.examples import Example

GOALS = 200
FILE = Path(__file__).with_name("rehearsal.jsonl.xz")


def read(goals: int) -> list[Example]:
    """The examples of so many goals, or of all that the file holds."""
    with lzma.open(FILE) as lines:
        return [Example(**example) for line in islice(lines, goals) for example in from_json(line)]


def write(goals: Iterable[Iterable[Example]]) -> None:
    FILE.write_bytes(lzma.compress(b"".join(to_json([*map(vars, goal)]) + b"\n" for goal in goals)))
