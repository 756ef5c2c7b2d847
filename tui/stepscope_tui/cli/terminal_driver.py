"""Runs an engine for a user at a terminal: under plain progress, or in its own process under the monitor."""

import signal
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from stepscope.api.driver import Begin
from stepscope.api.records import Run, public_run
from stepscope.errors import BadInput, Fault
from stepscope.runs.engine_options import EngineOptions
from stepscope.runs.engine_process import run_engine, spawn
from stepscope.store.locks import RunLock
from stepscope.store.reader import StoreReader
from stepscope_tui.cli import progress, session
from stepscope_tui.monitor.engines import last_words


class TerminalDriver:
    """This is the command line's `Driver`. It shows the run, prints its report, and keeps the exit status."""

    def __init__(self, db: Path, *, plain: bool) -> None:
        self._db, self._plain = db, plain
        self.exit_status = 0

    def drive(self, db: Path, options: EngineOptions, begin: Begin) -> Run:
        """It keeps to the store's path as the user typed it, since that is printed in commands to copy."""
        with progress.counter("Proving the graders") as count:
            lock = begin(count)
        run = self._read(lock if isinstance(lock, str) else lock.run_id)
        if isinstance(lock, str):
            print(f"Run {run.id} has nothing left to run.")
            self.exit_status = session.conclude(self._db, run.id)
        elif self._plain:
            with progress.beside(self._db, run.id):
                run_engine(self._db, lock, options)
            self.exit_status = session.conclude(self._db, run.id)
        else:
            self._under_monitor(lock, options)
        with suppress(BadInput):  # it may have been deleted in the monitor
            run = self._read(run.id)
        return run

    def _under_monitor(self, lock: RunLock, options: EngineOptions) -> None:
        notices, sending = Pipe(duplex=False)
        with tempfile.TemporaryFile() as errors, notices:
            with sending:
                engine = spawn(self._db, lock, errors, options, sending)
            try:
                received = partial(_received, notices) if options.mqtt else None
                session.monitor(
                    self._db, run_id=lock.run_id, owner=True, sandbox=options.sandbox, notices=received
                )
            except KeyboardInterrupt:  # Ctrl+C came before the monitor took over the keyboard
                engine.send_signal(signal.SIGINT)
                engine.wait(session.STOP_SECONDS)
            self.exit_status = session.conclude(self._db, lock.run_id)
            if engine.poll() and self.exit_status:
                raise Fault(f"the engine died: {last_words(engine, errors)}")

    def _read(self, run_id: str) -> Run:
        with StoreReader(self._db) as store:
            return public_run(store.run(run_id))


def _received(notices: Connection) -> Iterator[str]:
    with suppress(EOFError):  # the engine has ended
        while notices.poll():
            yield notices.recv_bytes().decode()
