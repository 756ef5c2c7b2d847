"""This module draws `--sample`: a stratified subset of tasks, in which each has the same chance."""

from collections.abc import Sequence

from stepscope.data import sha256
from stepscope.suite.schema import Task


def drawn(tasks: Sequence[Task], size: int, seed: int) -> list[Task]:
    """`size` of the tasks, in their own order. The choice depends on neither that order nor the machine.

    Tasks are sorted by stratum and shuffled within it, and then taken at even distances from a random start.
    So each stratum gets its share, rounded up or down.
    """

    def chance(name: str) -> int:
        return int(sha256(f"{seed}:{name}".encode(errors="replace")), 16)

    def place(task: Task) -> tuple[str, str, str, int]:
        return task.group or "", task.kind, task.id.rpartition("/")[0], chance(task.id)

    ordered, start = sorted(tasks, key=place), chance("") % len(tasks)
    size = min(size, len(tasks))
    chosen = {ordered[(start + n * len(tasks)) // size].id for n in range(size)}
    return [task for task in tasks if task.id in chosen]
