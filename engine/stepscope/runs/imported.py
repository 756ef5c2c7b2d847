"""An imported run has no tasks or graders, so nothing can go on from it."""

from stepscope.errors import BadInput
from stepscope.store.reader import StoreReader


def refuse(store: StoreReader, run_id: str, done: str) -> None:
    """Raise `BadInput` for an imported run. `done` is what cannot be done to one, such as `resumed`."""
    if store.start(run_id).imported:
        raise BadInput(f"run {run_id} was imported, so it has no tasks or graders and cannot be {done}")
