"""Sees a run through: starts its engine, shows it, and says how it ended."""

import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO, Any

from rich.console import Console

from stepscope.analysis.report import report
from stepscope.errors import Fault
from stepscope.log.outcomes import RunStatus
from stepscope.runs import preflight, start
from stepscope.runs.engine_options import EngineOptions
from stepscope.runs.engine_process import run_engine, spawn
from stepscope.runs.plan import remaining
from stepscope.store.locks import RunLock
from stepscope.store.reader import StoreReader
from stepscope.suite.load import load
from stepscope.suite.source import Source
from stepscope_tui.cli import listings, options, progress
from stepscope_tui.cli.options import command_line
from stepscope_tui.monitor.engines import last_words
from stepscope_tui.report.formats import print_tables
from stepscope_tui.text import clean, one_line

_STOP_SECONDS = 60
_NEWS_SECONDS = 0.2


def list_runs(db: Path) -> None:
    """What the command does with no subcommand."""
    if not db.exists():
        print(f"No runs yet. To see one without a key: {options.command_line(db, 'demo')}")
        return
    with StoreReader(db) as store:
        if not options.has_terminal():
            listings.print_runs(store)
            return
    monitor(db)


def start_run(source: Source, *, db: Path, plain: bool, dry_run: bool, name: str | None, **flags: Any) -> int:
    launch = options.launch(flags)
    # A switch that is not given leaves the suite's own setting alone.
    flags["film"] = flags["film"] or None
    for key in ("screenshots", "controls"):
        flags[key] = False if flags.pop(f"no_{key}") else None
    suite = load(source, **flags)
    if dry_run:
        listings.print_plan(suite, planned := start.planned_for(source, suite))
        for warning in preflight.unknown_prices(suite, planned):
            listings.warn(warning)
        return 0
    with progress.counter("Proving the graders") as count:
        lock = start.begin(db, source, suite, name=name, launch=launch, on_control=count)
    return drive(db, lock, launch, plain=plain)


def drive(db: Path, lock: RunLock, launch: EngineOptions, *, plain: bool) -> int:
    """Returns the exit status."""
    if plain:
        with progress.beside(db, lock.run_id):
            run_engine(db, lock, launch)
        return conclude(db, lock.run_id)
    with tempfile.TemporaryFile() as errors:
        engine = spawn(db, lock, errors, launch)
        try:
            news = _broker_news(errors) if launch.mqtt else None
            monitor(db, run_id=lock.run_id, owner=True, sandbox=launch.sandbox, news=news)
        except KeyboardInterrupt:  # before the monitor had taken over the keyboard
            engine.send_signal(signal.SIGINT)
            engine.wait(_STOP_SECONDS)
        status = conclude(db, lock.run_id)
        if engine.poll() and status:
            raise Fault(f"the engine died: {last_words(engine, errors)}")
    return status


def _broker_news(errors: IO[bytes]) -> Callable[[], list[str]]:
    """What the engine has said about its broker since the last call."""
    read = 0

    def news() -> list[str]:
        nonlocal read
        # pread: the engine writes at the file's position, which the two processes share.
        said = os.pread(errors.fileno(), max(0, os.fstat(errors.fileno()).st_size - read), read)
        lines, end, _ = said.rpartition(b"\n")
        read += len(lines + end)
        return [line for line in lines.decode(errors="replace").splitlines() if line.startswith("MQTT: ")]

    return news


def monitor(
    db: Path,
    *,
    run_id: str | None = None,
    attempt_ids: Sequence[str] = (),
    owner: bool = False,
    sandbox: bool = True,
    news: Callable[[], Iterable[str]] | None = None,
) -> str | None:
    """`news` is asked, from another thread, for what to tell the user that is not in the store."""
    from stepscope_tui.monitor.app import Monitor, show

    app = Monitor(db, run_id=run_id, attempt_ids=attempt_ids, owner=owner, sandbox=sandbox)
    over = threading.Event()

    def tell() -> None:
        while news and not over.wait(_NEWS_SECONDS):
            for words in news() if app.is_running else ():
                app.notify(one_line(words), severity="warning", timeout=8, markup=False)

    telling = threading.Thread(target=tell, daemon=True)
    telling.start()
    try:
        return show(app)
    finally:
        over.set()
        telling.join()


def conclude(db: Path, run_id: str, *, mirrored: bool = False) -> int:
    """Print the report and what to do next, and return the exit status of the run."""
    console = Console(soft_wrap=True, markup=False, highlight=False, emoji=False)
    with StoreReader(db) as store:
        if all(run.id != run_id for run in store.runs()):  # deleted in the monitor
            return 0
        _wait_if_stopping(store, run_id, console)
        run = store.run(run_id)
        if run.live:
            console.print(
                clean(f"Run {run.id} goes on. To see it again: {command_line(db, 'watch', run.id)}")
            )
            return 0
        print_tables(report(store, [run]))
        left = not store.start(run.id).imported and len(remaining(store.plan(run.id), store.attempts(run.id)))
    console.print(clean(f"\nTo step through it: {command_line(db, 'watch', run.id)}"))
    if left and not mirrored:  # a mirrored run is resumed where its engine was
        more = ["--max-cost", "USD"] if run.status is RunStatus.COST_LIMIT else []
        console.print(clean(f"To run the {left} still open: {command_line(db, 'resume', run.id, *more)}"))
    return {RunStatus.INTERRUPTED: 130, RunStatus.FAILED: 1}.get(run.status, 0)


def _wait_if_stopping(store: StoreReader, run_id: str, console: Console) -> None:
    if store.run(run_id).live and store.is_stopping(run_id):
        deadline = time.monotonic() + _STOP_SECONDS
        with console.status("Stopping"):
            while store.run(run_id).live and time.monotonic() < deadline:
                time.sleep(0.05)
