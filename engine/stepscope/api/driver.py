"""This module sees a run through to its end. The command line brings its own driver, which shows the run."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol, TypeVar

from stepscope.api.records import Run
from stepscope.api.store import Store
from stepscope.errors import Fault
from stepscope.log.outcomes import RunStatus
from stepscope.runs.engine_options import EngineOptions
from stepscope.runs.engine_process import run_engine
from stepscope.store.locks import RunLock

T = TypeVar("T")

Begin = Callable[[Callable[[int, int], None]], RunLock | str]
"""This stores a run's start and gives the lock for its engine, or only its id if nothing is left to run.

Its argument is told how many of the controls have been made, and of how many.
"""


class Driver(Protocol):
    """A driver begins a run, gives it an engine, and waits."""

    def drive(self, db: Path, options: EngineOptions, begin: Begin) -> Run: ...


class ThreadDriver:
    """This driver prints nothing, and runs the engine in a thread of the calling process."""

    def drive(self, db: Path, options: EngineOptions, begin: Begin) -> Run:
        def work(stop: Future[None]) -> str:
            lock = begin(lambda _made, _of: raise_if_done(stop))
            if isinstance(lock, str):
                return lock
            run_engine(db, lock, options, stop)
            return lock.run_id

        run_id = in_own_thread(work)
        ended = Store(db).run(run_id)
        if ended.status == RunStatus.FAILED:
            raise Fault(f"run {run_id} failed: {ended.detail}")
        return ended


def in_own_thread(work: Callable[[Future[None]], T]) -> T:
    """The engine needs an event loop of its own, and in a notebook the calling thread already runs one.

    On a `KeyboardInterrupt` the future that `work` gets is done, and `work` is waited for.
    """
    stop: Future[None] = Future()
    with ThreadPoolExecutor(1, "stepscope") as thread:
        try:
            return thread.submit(work, stop).result()
        finally:
            stop.set_result(None)


def raise_if_done(stop: Future[None]) -> None:
    if stop.done():
        raise CancelledError
