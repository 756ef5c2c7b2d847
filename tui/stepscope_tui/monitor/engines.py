"""This module tracks the engines that this command started, and must deal with when it quits."""

import subprocess
import tempfile
from pathlib import Path
from threading import Event
from typing import IO

from stepscope.log.events import Choice


class Engines:
    """`Engines` starts the engines of forks, and remembers which runs this command started."""

    def __init__(self, db: Path, *, sandbox: bool) -> None:
        self._db, self.sandbox = db, sandbox
        self._forked: dict[str, tuple[subprocess.Popen[bytes], IO[bytes]]] = {}
        self.run_ids: list[str] = []

    def fork(
        self,
        attempt_id: str,
        step: int,
        abandoned: Event,
        *,
        model: str,
        choice: Choice | None,
        message: str | None,
    ) -> str | None:
        """Start a fork and return the new run's id. This blocks. A fork that the user abandons leaves
        nothing.
        """
        from stepscope.runs import fork
        from stepscope.runs.engine_options import EngineOptions
        from stepscope.runs.engine_process import spawn
        from stepscope.store import delete_and_copy

        lock = fork.begin(
            self._db, attempt_id, step, model=model, choice=choice, message=message, sandbox=self.sandbox
        )
        if abandoned.is_set():
            lock.close()
            delete_and_copy.delete(self._db, lock.run_id)
            return None
        errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `deaths` or `close`)
        self._forked[lock.run_id] = (
            spawn(self._db, lock, errors, EngineOptions(sandbox=self.sandbox)),
            errors,
        )
        self.run_ids.append(lock.run_id)
        return lock.run_id

    def deaths(self) -> list[str]:
        """Return an error message for each fork's engine that has failed since the last call."""
        words = []
        for run_id, (process, errors) in list(self._forked.items()):
            if process.poll() is not None:
                if process.returncode:
                    words.append(f"The engine of run {run_id} died: {last_words(process, errors)}")
                errors.close()
                del self._forked[run_id]
        return words

    def close(self) -> None:
        for _, errors in self._forked.values():
            errors.close()


def last_words(engine: subprocess.Popen[bytes], errors: IO[bytes]) -> str:
    errors.seek(0)
    line = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
    return line or str(subprocess.CalledProcessError(engine.returncode, "it"))
