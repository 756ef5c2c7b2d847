"""Runs a user's own SQL on a store, and lets it only read."""

import sqlite3
from collections.abc import Sequence

from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope.store.reader import StoreReader


def rows(store: StoreReader, query: str, parameters: Sequence[object]) -> list[Json]:
    store.db.execute("PRAGMA query_only = ON")
    try:
        cursor = store.db.conn.execute(query, parameters)
        names = _distinct([column[0] for column in cursor.description or ()])
        return [dict(zip(names, row, strict=True)) for row in cursor]
    except (sqlite3.OperationalError, sqlite3.ProgrammingError) as error:
        raise BadInput(f"the query failed: {error}") from error


def _distinct(names: list[str]) -> list[str]:
    """Number repeated column names as SQLite does for a subquery, so that a join loses none."""
    return [f"{name}:{n}" if (n := names[:at].count(name)) else name for at, name in enumerate(names)]
