"""This module remembers which runs are forks that `blame` made, so that lists can leave them out."""

from stepscope.store.reader import StoreReader


def add(store: StoreReader, run_id: str, attempt_id: str) -> None:
    store.db.execute("INSERT INTO blame_forks VALUES (?, ?)", [run_id, attempt_id])


def holds(store: StoreReader, run_id: str) -> bool:
    return bool(store.db.execute("SELECT 1 FROM blame_forks WHERE run_id = ?", [run_id]).fetchall())


def of_run(store: StoreReader, run_id: str) -> list[str]:
    """Return the ids of the runs that were made to blame this run's attempts."""
    sql = "SELECT run_id FROM blame_forks WHERE (SELECT run_id FROM attempts WHERE id = attempt_id) = ?"
    return [found for (found,) in store.db.execute(sql, [run_id])]
