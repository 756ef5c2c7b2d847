"""An engine in its own process, so that drawing the monitor cannot slow a step."""

import json
import subprocess
import sys
from pathlib import Path
from typing import IO

from stepscope.errors import BadInput, Fault
from stepscope.store.locks import RunLock


def spawn(db: Path, lock: RunLock, errors: IO[bytes], *, sandbox: bool) -> subprocess.Popen[bytes]:
    """Hand the run to a process that outlives this one and its terminal."""
    order = json.dumps([str(db.resolve()), lock.run_id, lock.descriptor, sandbox])
    try:
        return subprocess.Popen(
            # -P: a file in the user's folder must not be imported in place of a library.
            [sys.executable, "-P", "-m", __name__, order],
            stdin=subprocess.DEVNULL,
            stdout=errors,
            stderr=errors,
            pass_fds=[lock.descriptor],
            start_new_session=True,
        )
    finally:
        lock.let_go()


def _main() -> None:
    from stepscope.runner import run_engine

    db, run_id, descriptor, sandbox = json.loads(sys.argv[1])
    try:
        run_engine(Path(db), RunLock(Path(db), run_id, descriptor), sandbox=sandbox)
    except (BadInput, Fault) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main()
