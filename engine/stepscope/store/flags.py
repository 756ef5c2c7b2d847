"""This module fills the `flags` table from the log, and reads it."""

import sqlite3
from collections import defaultdict
from contextlib import suppress
from dataclasses import astuple

from stepscope.data import Blob
from stepscope.kinds.registry import traits_of
from stepscope.log import events as ev
from stepscope.log.flags.detector import FlagDetector, RaisedFlag
from stepscope.log.flags.names import Flag


def new_detector(db: sqlite3.Connection, start: ev.AttemptStarted) -> FlagDetector:
    def read(blob: Blob) -> str:
        rows = db.execute("SELECT CAST(data AS BLOB) FROM blobs WHERE sha256 = ?", [blob.sha256]).fetchall()
        return rows[0][0].decode(errors="replace") if rows else blob.sha256

    return FlagDetector(start, read, has_diffs=traits_of(start.planned.kind).changes_code)


def replayed(db: sqlite3.Connection, run_id: str, attempt_id: str) -> FlagDetector | None:
    """Return a detector that has seen the attempt's stored events. A damaged one is for `verify` to name."""
    sql = (
        "SELECT type, data FROM events INDEXED BY events_by_attempt"
        " WHERE attempt_id = ? AND run_id = ? AND type != 'filmed' ORDER BY seq"
    )
    detector = None
    for row in db.execute(sql, [attempt_id, run_id]):
        with suppress(ValueError):
            event = ev.parse(*row)
            if isinstance(event, ev.AttemptStarted):
                detector = new_detector(db, event)
            elif detector and isinstance(event, ev.AttemptEvent):
                detector.see(event)
    return detector


def write(db: sqlite3.Connection, detector: FlagDetector) -> list[RaisedFlag]:
    """Store what has changed, and return the flags that are new."""
    new = []
    for row in detector.changes:
        if db.execute("INSERT OR IGNORE INTO flags VALUES (?, ?, ?, ?, ?)", astuple(row)).rowcount:
            new.append(row)
        else:
            db.execute("REPLACE INTO flags VALUES (?, ?, ?, ?, ?)", astuple(row))
    detector.changes.clear()
    return new


def fill(db: sqlite3.Connection) -> None:
    """Work out the flags of a store that was written before there were any."""
    for run_id, attempt_id in db.execute("SELECT run_id, id FROM attempts").fetchall():
        if detector := replayed(db, run_id, attempt_id):
            write(db, detector)


def of_run(db: sqlite3.Connection, run_id: str, after: int = 0) -> dict[str, list[RaisedFlag]]:
    """Return the flags by attempt, in the order of their steps. `after` is as for `changed_attempts`."""
    sql = (
        "SELECT flags.* FROM attempts INDEXED BY attempts_by_change CROSS JOIN flags ON attempt_id = id"
        " WHERE run_id = ? AND last_seq > ? ORDER BY step"
    )
    found = defaultdict(list)
    for row in db.execute(sql, [run_id, after]):
        found[row[0]].append(_raised(*row))
    return dict(found)


def of_attempt(db: sqlite3.Connection, attempt_id: str) -> list[RaisedFlag]:
    sql = "SELECT * FROM flags WHERE attempt_id = ? ORDER BY step"
    return [_raised(*row) for row in db.execute(sql, [attempt_id])]


def _raised(attempt_id: str, step: int, flag: str, last_step: int, times: int | None) -> RaisedFlag:
    return RaisedFlag(attempt_id, step, Flag(flag), last_step, times)
