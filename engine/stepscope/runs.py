"""Begins and resumes runs: all that happens before an engine takes over."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stepscope import events as ev
from stepscope.attempt import Host
from stepscope.data import Blob, to_json
from stepscope.errors import BadInput
from stepscope.keys import Keys
from stepscope.outcomes import Outcome, Reason
from stepscope.plan import plan, remaining
from stepscope.preflight import preflight
from stepscope.store import connect
from stepscope.store.locks import RunLock
from stepscope.store.reader import PLAN, Store
from stepscope.store.writer import Log
from stepscope.suite import files
from stepscope.suite.schema import Suite
from stepscope.suite.source import Source


def host_for(db: Path, suite_file: str | Path | None, sandbox: bool) -> Host:
    return Host(sandbox, tuple(Path(path).resolve() for path in (db, suite_file) if path))


def planned_for(source: Source, suite: Suite) -> list[ev.Planned]:
    with _in_file(source.label):
        return plan(suite)


def begin(db: Path, source: Source, suite: Suite, *, sandbox: bool = True) -> RunLock:
    """Check that the run can be made and store its start. The lock is for its engine."""
    connect.check(db, write=True)
    host = host_for(db, source.file, sandbox)
    planned = planned_for(source, suite)
    with _in_file(source.label):
        versions = preflight(suite, planned, host)
    with Log(db, Keys.of(suite)) as log:
        start = ev.RunStarted(
            suite=suite.name,
            suite_file=str(source.file) if source.file else None,
            resolved=Blob.of(suite.model_dump_json(exclude_none=True)),
            plan=Blob(PLAN.dump_json(planned)),
            files=Blob(to_json(files.hashes(suite, host.private))),
            planned=len(planned),
            versions=versions,
            max_cost=suite.run.max_cost,
            pace=suite.run.pace,
        )
        with _locked(db, secrets.token_hex(4)) as lock:
            log.append(lock.run_id, [start])
    return lock


def resume(db: Path, run_id: str, *, max_cost: float | None = None, sandbox: bool = True) -> RunLock | None:
    """Close the attempts that a dead engine left open. None if nothing is left to run."""
    with Log(db) as log, _locked(db, run_id) as lock:
        start, attempts, run = log.start(run_id), log.attempts(run_id), log.run(run_id)
        left = remaining(log.plan(run_id), attempts)
        if not left and run.ended_at is not None:
            lock.release()
            return None
        suite, host = stored_suite(log, run_id), host_for(db, start.suite_file, sandbox)
        files.refuse_changes(json.loads(log.read(start.files)), files.hashes(suite, host.private))
        with _in_file(start.suite_file or start.suite):
            versions = preflight(suite, left, host)
        log.clear_commands(run_id)  # they were meant for the last engine
        events: list[ev.Event] = [
            ev.AttemptEnded(
                attempt_id=attempt.id,
                clock=attempt.seconds,
                outcome=Outcome.INVALID,
                reason=Reason.INTERRUPTED,
                detail="the engine died",
            )
            for attempt in attempts
            if attempt.ended_at is None
        ]
        events.append(
            ev.RunResumed(versions=versions, max_cost=run.max_cost if max_cost is None else max_cost)
        )
        events += [
            ev.Noticed(text=f"{name} was {start.versions[name]} when this run began, and is {now} now")
            for name, now in versions.items()
            if start.versions.get(name, now) != now
        ]
        log.append(run_id, events)
    return lock


def stored_suite(store: Store, run_id: str) -> Suite:
    """The run's suite, with the money limit that holds now."""
    data = store.suite(run_id)
    data["run"]["max_cost"] = store.run(run_id).max_cost
    return Suite.model_validate(data)


@contextmanager
def _locked(db: Path, run_id: str) -> Iterator[RunLock]:
    """The lock outlives the block, unless the block fails."""
    lock = RunLock.take(db, run_id)
    try:
        yield lock
    except BaseException:
        lock.release()
        raise


@contextmanager
def _in_file(label: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{label}: {error}") from error
