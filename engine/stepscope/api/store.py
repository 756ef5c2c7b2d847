"""Reads a store from Python."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from stepscope.api.records import Attempt, Run, Step, Verdict
from stepscope.data import Blob
from stepscope.errors import BadInput, Fault
from stepscope.store import reader

_ATTEMPT = ", ".join(field.name for field in fields(Attempt))
_STEP = ", ".join(field.name for field in fields(Step) if field.name != "verdicts")


def store_path(db: str | os.PathLike[str] | None) -> Path:
    """Absolute, since the caller may change its folder while this is in use."""
    return Path(db or os.environ.get("STEPSCOPE_DB") or "stepscope.db").expanduser().absolute()


class Store:
    """A store, also one that is being written. Raises `BadInput` if there is none at `db`.

    Every call has a connection of its own, so there is nothing to close and any thread may ask.
    `run` is a `Run`, its name or the start of its id, and the latest by default.
    """

    def __init__(self, db: str | os.PathLike[str] | None = None) -> None:
        self.path = store_path(db)
        with self._opened():
            pass

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def runs(self) -> list[Run]:
        """Newest first."""
        with self._opened() as store:
            return [_public(run) for run in store.runs()]

    def run(self, run: Run | str | None = None) -> Run:
        with self._opened() as store:
            return _public(_found(store, run))

    def attempts(self, run: Run | str | None = None) -> list[Attempt]:
        """In starting order."""
        sql = f"SELECT {_ATTEMPT} FROM attempts WHERE run_id = ? ORDER BY rowid"
        with self._opened() as store:
            rows = list(store.db.query(sql, [_found(store, run).id]))
        for row in rows:
            row["assisted"], row["scripted"] = bool(row["assisted"]), bool(row["scripted"])
        return [Attempt(**row) for row in rows]

    def steps(self, attempt: Attempt | str) -> list[Step]:
        """Of this attempt, or the one whose id starts so."""
        with self._opened() as store:
            key = [store.attempt_id(attempt.id if isinstance(attempt, Attempt) else attempt)]
            verdicts = defaultdict(list)
            for n, hook, verdict, reason in store.db.execute(
                "SELECT step, hook, verdict, reason FROM verdicts WHERE attempt_id = ? ORDER BY rowid", key
            ):
                verdicts[n].append((hook, Verdict(verdict, reason)))
            rows = list(store.db.query(f"SELECT {_STEP} FROM steps WHERE attempt_id = ? ORDER BY n", key))
        for row in rows:
            row["probabilities"] = json.loads(row["probabilities"] or "null")
        return [Step(**row, verdicts=verdicts[row["n"]]) for row in rows]

    def report(self, *runs: Run | str) -> dict[str, Any]:
        """What `stepscope report --format json` prints."""
        from stepscope.analysis.report import report

        with self._opened() as store:
            found = [_found(store, run) for run in runs] or [store.run(None)]
            chosen = {run.id: run for run in found}
            return report(store, list(chosen.values())).model_dump(mode="json")

    def sql(self, query: str, *parameters: str | float | bytes | None) -> list[dict[str, Any]]:
        """The rows of one statement, which may only read. Each `?` takes a parameter."""
        with self._opened() as store:
            store.db.execute("PRAGMA query_only = ON")
            try:
                cursor = store.db.conn.execute(query, parameters)
                names = _distinct([column[0] for column in cursor.description or ()])
                return [dict(zip(names, row, strict=True)) for row in cursor]
            except (sqlite3.OperationalError, sqlite3.ProgrammingError) as error:
                raise BadInput(f"the query failed: {error}") from error

    def blob(self, sha256: str) -> bytes:
        """Content by its hash, such as a step's `screenshot`. Raises `Fault` if it is missing or damaged."""
        with self._opened() as store:
            return store.read(Blob(sha256=sha256))

    @contextmanager
    def _opened(self) -> Iterator[reader.StoreReader]:
        try:
            with reader.StoreReader(self.path) as store:
                yield store
        except sqlite3.Error as error:
            raise Fault(f"{self.path}: cannot read the store: {error}") from error


def _found(store: reader.StoreReader, run: Run | str | None) -> reader.StoredRun:
    return store.run(run.id if isinstance(run, Run) else run)


def _distinct(names: list[str]) -> list[str]:
    """As SQLite names the columns of a subquery, so that a join loses none."""
    return [f"{name}:{n}" if (n := names[:at].count(name)) else name for at, name in enumerate(names)]


def _public(run: reader.StoredRun) -> Run:
    return Run(
        id=run.id,
        name=run.name,
        suite=run.suite,
        status=run.status.value,
        detail=run.detail,
        planned=run.planned,
    )
