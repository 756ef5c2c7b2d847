"""The record of a run that `stepscope exec` makes: its start, and its end if the engine is killed."""

import platform
import secrets
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from stepscope.data import Blob
from stepscope.errors import BadInput
from stepscope.kinds.exec.kind import NAME
from stepscope.log import events as ev
from stepscope.log.outcomes import RunStatus
from stepscope.runs import start
from stepscope.store import connect, locks, queries
from stepscope.store.locks import RunLock
from stepscope.store.reader import PLAN
from stepscope.store.writer import Log
from stepscope.suite.load import reload


def begin(
    db: Path,
    *,
    command: str,
    contestant: str,
    name: str | None,
    max_cost: float | None,
    hold_on: Sequence[str] = (),
    stop_on: Sequence[str] = (),
) -> RunLock:
    """Store the run's start. The texts must hold no key. The lock is for its engine."""
    connect.check(db, write=True)
    task = {"id": NAME, "kind": NAME, "command": command, "max_cost": max_cost}
    run = {"max_cost": max_cost, "hold_on": list(hold_on), "stop_on": list(stop_on)}
    suite = reload({"name": NAME, "run": run, "tasks": [task]}, "the command line")
    planned = ev.Planned(
        task=NAME, kind=NAME, model=contestant, setup="plain", repeat=1, outside=True, has_own_key=True
    )
    started = ev.RunStarted(
        suite=NAME,
        name=name,
        resolved=Blob.of(suite.model_dump_json(exclude_none=True)),
        plan=Blob(PLAN.dump_json([planned])),
        files=Blob(b"{}"),
        planned=1,
        versions={"stepscope": version("stepscope"), "python": platform.python_version()},
        max_cost=max_cost,
        from_exec=True,
    )
    with Log(db) as log:
        _close_abandoned(log)
        with start.locked(db, secrets.token_hex(4)) as lock:
            log.append(lock.run_id, [started.now()])
    return lock


def _close_abandoned(log: Log) -> None:
    """Nobody closes a run at once if it is killed before its supervisor starts, or together with it."""
    for run_id in queries.unended_exec_runs(log):
        if not locks.is_held(log.path, run_id):
            with suppress(BadInput):  # Another process is closing it, or has deleted it.
                _close(log, run_id)


def close_after_kill(db: Path, run_id: str) -> None:
    """Write what a killed engine could not. `resume` does this for other runs, and refuses these."""
    if db.exists():
        with Log(db) as log:
            _close(log, run_id)


def _close(log: Log, run_id: str) -> None:
    with closing(RunLock.take(log.path, run_id)):
        if log.run(run_id).ended_at is None:
            ended = ev.RunEnded(status=RunStatus.INTERRUPTED, detail="the engine died")
            log.append(run_id, [*start.closing_events(log, log.attempts(run_id)), ended.now()])
