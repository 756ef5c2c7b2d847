"""Finds runs and attempts by the start of an id, for shell completion.

It uses plain SQLite, since a key press must neither migrate a store nor wait for one.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

_MAX_COUNT = 100
_RUNS = "SELECT id, suite, rowid AS age FROM runs UNION ALL SELECT name, suite, rowid FROM runs"
_ATTEMPTS = "SELECT id, task || ' ' || model, rowid AS age FROM attempts"
_TASKS = "SELECT task AS id, 'a task', max(rowid) AS age FROM attempts GROUP BY task"


def runs(db: Path, start: str) -> dict[str, str]:
    """Return the ids and names with this prefix, newest first, each with its suite."""
    return _starting_with(db, _RUNS, start)


def attempts(db: Path, start: str) -> dict[str, str]:
    """Return the ids with this prefix, newest first, each with its task and model, and then the tasks."""
    return _starting_with(db, _ATTEMPTS, start) | (_starting_with(db, _TASKS, start) if start else {})


def _starting_with(db: Path, rows: str, start: str) -> dict[str, str]:
    sql = f"SELECT * FROM ({rows}) WHERE instr(id, ?) = 1 ORDER BY age DESC LIMIT {_MAX_COUNT}"
    try:
        with closing(sqlite3.connect(f"{db.resolve().as_uri()}?mode=rw", uri=True, timeout=0.2)) as store:
            return {word: about for word, about, _ in store.execute(sql, [start])}
    except sqlite3.Error:
        return {}
