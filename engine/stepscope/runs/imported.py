"""A run that was imported, or made by `exec`, has no tasks or graders, so nothing can go on from it."""

from stepscope.errors import BadInput
from stepscope.store.reader import StoreReader


def refuse(store: StoreReader, run_id: str, done: str) -> None:
    """Raise `BadInput` for such a run. `done` is what cannot be done to one, such as `resumed`."""
    start = store.start(run_id)
    if start.from_exec:
        raise BadInput(
            f"run {run_id} was made by exec, with real side effects and no grader, so it cannot be {done}"
        )
    if start.imported:
        raise BadInput(f"run {run_id} was imported, so it has no tasks or graders and cannot be {done}")
