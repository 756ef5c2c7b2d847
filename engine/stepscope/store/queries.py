"""This module has narrow queries for readers that need a few facts, and cannot fold whole attempts."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any, NamedTuple, TypeVar, cast

from pydantic import TypeAdapter

from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope.log import events as ev
from stepscope.log.summary import AttemptSummary
from stepscope.store.attempt_passwords import passwords_told_by
from stepscope.store.reader import StoreReader

E = TypeVar("E", bound=ev.Event)

_CHECKS = TypeAdapter(list[ev.Check])
_OF_ATTEMPT = "FROM events INDEXED BY events_by_attempt WHERE attempt_id = ? AND run_id = ?"


def latest_event(store: StoreReader, attempt: AttemptSummary, only: type[E]) -> E | None:
    sql = f"SELECT data {_OF_ATTEMPT} AND type = ? ORDER BY seq DESC LIMIT 1"
    rows = store.db.execute(sql, [attempt.id, attempt.run_id, only.type]).fetchall()
    return only.model_validate_json(rows[0][0]) if rows else None


def final_checks(store: StoreReader, attempt: AttemptSummary) -> list[ev.Check]:
    """Return the checks of the grade that holds now."""
    sql = (
        f"SELECT json_extract(data, '$.checks') {_OF_ATTEMPT} AND type IN ('graded', 'regraded')"
        " AND coalesce(json_extract(data, '$.final'), 1) ORDER BY seq DESC LIMIT 1"
    )
    rows = store.db.execute(sql, [attempt.id, attempt.run_id]).fetchall()
    return _CHECKS.validate_json(rows[0][0]) if rows else []


def events_of_types(
    store: StoreReader, run_id: str, attempt_id: str, *types: type[ev.Event]
) -> Generator[ev.Event, None, None]:
    """An attempt's events in order, each read only when it is asked for. Close it after use."""
    sql = f"SELECT type, data {_OF_ATTEMPT} AND type IN ({', '.join('?' * len(types))}) ORDER BY seq"
    with closing(store.db.execute(sql, [attempt_id, run_id, *(each.type for each in types)])) as rows:
        yield from (ev.parse(*row) for row in rows)


def attempt_start(store: StoreReader, attempt: AttemptSummary) -> ev.AttemptStarted:
    sql = f"SELECT data {_OF_ATTEMPT} ORDER BY seq LIMIT 1"
    if rows := store.db.execute(sql, [attempt.id, attempt.run_id]).fetchall():
        return ev.AttemptStarted.model_validate_json(rows[0][0])
    raise BadInput(f"run {attempt.run_id} has been deleted")


def last_seq_of(store: StoreReader, attempt: AttemptSummary) -> int:
    sql = "SELECT coalesce(max(last_seq), 0) FROM attempts WHERE id = ?"
    return int(store.db.execute(sql, [attempt.id]).fetchone()[0])


def newest_events(
    store: StoreReader, attempt: AttemptSummary, after: int
) -> Generator[ev.AttemptEvent, None, None]:
    """An attempt's events past a cursor, last first, each read when it is asked for. Close it after use."""
    sql = f"SELECT type, data {_OF_ATTEMPT} AND seq > ? AND type != 'filmed' ORDER BY seq DESC"
    with closing(store.db.execute(sql, [attempt.id, attempt.run_id, after])) as rows:
        yield from (cast(ev.AttemptEvent, ev.parse(*row)) for row in rows)


class RecentStep(NamedTuple):
    """This is a step in as few words and numbers as a list of attempts needs."""

    operation: str | None
    words: str | None
    """Its target, or else what was said. Never what was typed."""
    confidence: float | None
    cost_usd: float | None
    input_tokens: int | None


def recent_steps(store: StoreReader, attempt_id: str, most: int) -> list[RecentStep]:
    """Return an attempt's last steps, oldest first."""
    sql = """
        SELECT operation, substr(coalesce(target, iif(secret, NULL, text)), 1, 4000),
            min(probability, coalesce((SELECT max(value) FROM json_each(target_probabilities)), 1)),
            cost_usd, input_tokens
        FROM steps WHERE attempt_id = ? ORDER BY n DESC LIMIT ?
    """
    return [RecentStep(*row) for row in store.db.execute(sql, [attempt_id, most])][::-1]


def passwords_since(store: StoreReader, attempt: AttemptSummary, after: int) -> set[str]:
    """Return the passwords that an attempt's events past a cursor tell."""
    sql = (
        f"SELECT type, data {_OF_ATTEMPT} AND seq > ? AND (type = 'observed'"
        " OR type IN ('decided', 'interacted') AND json_extract(data, '$.secret'))"
    )
    return passwords_told_by(
        ev.parse(*row) for row in store.db.execute(sql, [attempt.id, attempt.run_id, after])
    )


def last_false_done(store: StoreReader, run_id: str) -> str | None:
    sql = "SELECT id FROM attempts WHERE run_id = ? AND reason = 'false_done' ORDER BY rowid DESC LIMIT 1"
    return next((found for (found,) in store.db.execute(sql, [run_id]).fetchall()), None)


def step_rows(store: StoreReader, attempt_id: str, columns: Sequence[str]) -> list[Json]:
    sql = f"SELECT {', '.join(columns)} FROM steps WHERE attempt_id = ? ORDER BY n"
    return store.records(sql, attempt_id)


def verdicts(store: StoreReader, attempt_id: str) -> list[Any]:
    """Return the step, hook, verdict and reason of each verdict, in the order given."""
    sql = "SELECT step, hook, verdict, reason FROM verdicts WHERE attempt_id = ? ORDER BY rowid"
    return store.db.execute(sql, [attempt_id]).fetchall()


def operations(store: StoreReader, attempt: AttemptSummary) -> dict[int, str | None]:
    """What was chosen, by step."""
    return dict(store.db.execute("SELECT n, operation FROM steps WHERE attempt_id = ?", [attempt.id]))


def reply_seconds(store: StoreReader, attempt: AttemptSummary) -> dict[int, float]:
    """How long the calls that were answered took, by step."""
    sql = (
        f"SELECT json_extract(data, '$.step'), json_extract(data, '$.seconds') {_OF_ATTEMPT}"
        " AND type = 'called' AND json_extract(data, '$.error') IS NULL"
    )
    seconds: dict[int, float] = defaultdict(float)
    for step, took in store.db.execute(sql, [attempt.id, attempt.run_id]):
        seconds[step] += took
    return seconds


def latest_regrades(store: StoreReader, run_id: str, kind: str) -> dict[str, ev.Regraded]:
    """The last new grade that each task of one kind was given, by task."""
    sql = (
        "SELECT task, events.data FROM events JOIN attempts ON attempts.id = attempt_id"
        " WHERE events.run_id = ? AND type = 'regraded' AND kind = ? ORDER BY seq"
    )
    latest = dict(store.db.execute(sql, [run_id, kind]))
    return {task: ev.Regraded.model_validate_json(data) for task, data in latest.items()}


class ImportOrigin(NamedTuple):
    """This is an imported attempt, with what its file said when it was first read."""

    row: int
    id: str
    run_id: str
    stated: ev.Imported


def import_origins(store: StoreReader, after: int) -> list[ImportOrigin]:
    """The imported attempts past the row `after`, oldest first."""
    sql = (
        "SELECT rowid, id, run_id, (SELECT data FROM events INDEXED BY events_by_attempt"
        " WHERE attempt_id = attempts.id AND run_id = attempts.run_id AND type = 'imported'"
        " ORDER BY seq LIMIT 1) FROM attempts WHERE rowid > ? AND imported_from IS NOT NULL ORDER BY rowid"
    )
    return [
        ImportOrigin(row, attempt_id, run_id, ev.Imported.model_validate_json(data))
        for row, attempt_id, run_id, data in store.db.execute(sql, [after])
    ]


def imported_replies(store: StoreReader, attempt: ImportOrigin) -> list[str]:
    """The ids of the replies that count for an imported attempt."""
    sql = f"SELECT json_extract(data, '$.imported[1]') {_OF_ATTEMPT} AND type = 'called'"
    return [found for (found,) in store.db.execute(sql, [attempt.id, attempt.run_id]) if found]


def seq_before_resume(store: StoreReader, run_id: str) -> int:
    """The number of the last event before the run's latest resume, or 0 if it was never resumed."""
    sql = (
        "SELECT coalesce(max(seq), 1) - 1 FROM events INDEXED BY events_by_attempt"
        " WHERE attempt_id IS NULL AND run_id = ? AND type = 'run_resumed'"
    )
    return int(store.db.execute(sql, [run_id]).fetchone()[0])


def unended_exec_runs(store: StoreReader) -> list[str]:
    """Return the ids of the runs of `exec` that have no end, whether their engine is alive or not."""
    sql = (
        "SELECT runs.id FROM runs CROSS JOIN events ON run_id = runs.id AND seq = 1"
        " WHERE ended_at IS NULL AND json_extract(data, '$.from_exec')"
    )
    return [run_id for (run_id,) in store.db.execute(sql).fetchall()]


def attempt(store: StoreReader, attempt_id: str) -> AttemptSummary:
    return store.summaries("id = ?", store.attempt_id(attempt_id))[0]


def attempts_at_task(store: StoreReader, run_id: str, task: str) -> list[AttemptSummary]:
    return store.summaries("run_id = ? AND task = ?", run_id, task)


def held_attempts(store: StoreReader, run_id: str) -> list[AttemptSummary]:
    return store.summaries("run_id = ? AND held", run_id)


def has_attempt_starting(store: StoreReader, prefix: str) -> bool:
    return _exists(store, "attempts WHERE id >= ?1 AND id < ?1 || 'z'", prefix)


def is_in_other_run(store: StoreReader, attempt_id: str, run_id: str) -> bool:
    return _exists(store, "attempts WHERE id = ? AND run_id != ?", attempt_id, run_id)


def has_blob(store: StoreReader, sha256: str) -> bool:
    return _exists(store, "blobs WHERE sha256 = ?", sha256)


def change_counter(store: StoreReader) -> int:
    """A number that differs from the last one if another connection has written meanwhile."""
    return int(store.db.execute("PRAGMA data_version").fetchone()[0])


def _exists(store: StoreReader, rows: str, *parameters: str) -> bool:
    return bool(store.db.execute(f"SELECT 1 FROM {rows} LIMIT 1", parameters).fetchall())
