"""Reads a run's attempts in parts and in sums, so that a run of any size opens at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from weakref import WeakKeyDictionary

from stepscope.log.summary import AttemptSummary
from stepscope.store import queries
from stepscope.store.reader import StoreReader

Place = tuple[str, str, str, int]

_PLACE = "task, model, setup, repeat"


class Group(NamedTuple):
    """A group sums up the attempts of one contestant that ended alike."""

    model: str
    setup: str
    scripted: bool
    outcome: str | None
    reason: str
    student_reason: str | None
    assisted: bool
    attempts: int
    imported: int
    known_cost_usd: float
    unknown_costs: int
    ended_at: float


_summed: WeakKeyDictionary[StoreReader, dict[str, tuple[tuple[int, int], list[Group]]]] = WeakKeyDictionary()
"""By run, the groups and the store's state when they were read. A run is opened from a list that has them."""


@contextmanager
def snapshot(store: StoreReader, run_id: str) -> Iterator[int]:
    """The block reads the store as of one instant. Gives the cursor for `StoreReader.changed_attempts`."""
    store.db.execute("BEGIN")
    try:
        sql = "SELECT coalesce(max(last_seq), 0) FROM attempts WHERE run_id = ?"
        yield store.db.execute(sql, [run_id]).fetchone()[0]
    finally:
        store.db.rollback()


def count(store: StoreReader, run_id: str) -> int:
    return int(store.db.execute("SELECT count(*) FROM attempts WHERE run_id = ?", [run_id]).fetchone()[0])


def steps(store: StoreReader, run_id: str) -> int:
    sql = "SELECT total(steps) FROM attempts WHERE run_id = ?"
    return int(store.db.execute(sql, [run_id]).fetchone()[0])


def groups(store: StoreReader, run_id: str) -> list[Group]:
    """Return the run's groups in starting order."""
    known, state = _summed.setdefault(store, {}), (queries.change_counter(store), store.db.total_changes)
    if run_id not in known or known[run_id][0] != state:
        known[run_id] = state, _groups(store, run_id)
    return known[run_id][1]


def _groups(store: StoreReader, run_id: str) -> list[Group]:
    sql = """
        SELECT model, setup, scripted, outcome, reason, student_reason, assisted,
            count(*), count(imported_from),
            sum(known_cost_usd), sum(unknown_costs + pending_calls), max(ended_at)
        FROM attempts WHERE run_id = ? AND ended_at IS NOT NULL
        GROUP BY model, setup, outcome, reason, student_reason, assisted ORDER BY min(rowid)
    """
    return [Group(*row) for row in store.db.execute(sql, [run_id])]


def unended(store: StoreReader, run_id: str) -> list[AttemptSummary]:
    return store.summaries("run_id = ? AND ended_at IS NULL", run_id)


class InvalidAttempt(NamedTuple):
    """This is an attempt whose outcome is invalid, and which a later one may therefore replace."""

    place: Place
    outcome: str
    reason: str
    student_reason: str | None
    assisted: bool
    made_again: bool


def invalid(store: StoreReader, run_id: str) -> Iterator[InvalidAttempt]:
    sql = f"""
        WITH invalid AS (
            SELECT rowid AS position, {_PLACE}, outcome, reason, student_reason, assisted FROM attempts
            WHERE run_id = :run AND outcome = 'invalid'
        )
        SELECT {_PLACE}, outcome, reason, student_reason, assisted, position NOT IN (
            SELECT max(rowid) FROM attempts WHERE run_id = :run AND task IN (SELECT task FROM invalid)
            GROUP BY {_PLACE}
        ) FROM invalid
    """
    return (InvalidAttempt(row[:4], *row[4:]) for row in store.db.execute(sql, {"run": run_id}))


def places(store: StoreReader, run_id: str) -> Iterator[Place]:
    return store.db.execute(f"SELECT {_PLACE} FROM attempts WHERE run_id = ?", [run_id])


def page(store: StoreReader, run_id: str, first: int, most: int) -> list[AttemptSummary]:
    """Return attempts by their position in starting order, from 0."""
    rows = "SELECT rowid FROM attempts WHERE run_id = ? ORDER BY rowid LIMIT ? OFFSET ?"
    return store.summaries(f"rowid IN ({rows})", run_id, most, first)


def position(store: StoreReader, run_id: str, attempt_id: str) -> int:
    """Return the attempt's position, or -1 if it is not in the store."""
    sql = (
        "SELECT count(*) - 1 FROM attempts"
        " WHERE run_id = ? AND rowid <= (SELECT rowid FROM attempts WHERE id = ?)"
    )
    return int(store.db.execute(sql, [run_id, attempt_id]).fetchone()[0])
