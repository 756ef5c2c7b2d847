"""Runs a suite from Python."""

import os
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path

from stepscope.api.records import Run
from stepscope.api.store import Store, store_path
from stepscope.errors import Fault
from stepscope.log.outcomes import RunStatus
from stepscope.runs import start
from stepscope.runs.engine_options import EngineOptions
from stepscope.runs.engine_process import run_engine
from stepscope.suite.load import load
from stepscope.suite.schema import Suite
from stepscope.suite.source import Source, find


def run(
    suite: str | os.PathLike[str],
    *,
    db: str | os.PathLike[str] | None = None,
    models: Sequence[str] = (),
    setups: Sequence[str] = (),
    tasks: Sequence[str] = (),
    repeat: int | None = None,
    jobs: int | None = None,
    max_cost: float | None = None,
    name: str | None = None,
    sandbox: bool = True,
) -> Run:
    """Run a suite, a TOML file or a built-in name, to its end. The keywords are the flags of `stepscope run`.

    Raises `BadInput` or `Fault`, but not for an attempt that fails. A `KeyboardInterrupt` stops the run
    cleanly before it is passed on.
    """
    path, source = store_path(db), find(os.fspath(suite))
    lists = {"models": _listed(models), "setups": _listed(setups), "tasks": _listed(tasks)}
    resolved = load(source, **lists, repeat=repeat, jobs=jobs, max_cost=max_cost)
    stop: Future[None] = Future()
    # The engine needs an event loop of its own, and in a notebook this thread already runs one.
    with ThreadPoolExecutor(1, "stepscope") as thread:
        try:
            run_id = thread.submit(
                _make, path, source, resolved, name, EngineOptions(sandbox=sandbox), stop
            ).result()
        finally:
            stop.set_result(None)
    ended = Store(path).run(run_id)
    if ended.status == RunStatus.FAILED:
        raise Fault(f"run {run_id} failed: {ended.detail}")
    return ended


def _listed(names: Sequence[str]) -> list[str]:
    """A string is a sequence of strings too, but nobody means its letters."""
    return [names] if isinstance(names, str) else list(names)


def _make(
    db: Path, source: Source, suite: Suite, name: str | None, launch: EngineOptions, stop: Future[None]
) -> str:
    def between_controls(_made: int, _of: int) -> None:
        if stop.done():
            raise CancelledError

    lock = start.begin(db, source, suite, name=name, launch=launch, on_control=between_controls)
    run_engine(db, lock, launch, stop)
    return lock.run_id
