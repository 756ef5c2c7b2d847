"""This program runs an app's command, and ends all that it started once standard input closes.

The engine holds the other end of that pipe, so even its SIGKILL ends the app. A process group would not do,
since notebook kernels and daemons leave theirs.
"""

import ctypes
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from queue import SimpleQueue

import psutil

GRACE_SECONDS = 3
_PR_SET_CHILD_SUBREAPER = 36


def main(command: str) -> int:
    if sys.platform == "linux":  # Orphans then become this process's children, and can still be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    statuses: SimpleQueue[int] = SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: statuses.put(0))
    shell = os.posix_spawnp(
        "bash",
        ["bash", "--norc", "-c", command],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
        setpgroup=0,  # A script's `kill 0` must not reach this process.
        setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
    )
    threading.Thread(target=_reap, args=(shell, statuses), daemon=True).start()
    threading.Thread(target=_await_engine, args=(statuses,), daemon=True).start()
    status = statuses.get()
    _end_all(shell)
    return status


def _await_engine(statuses: SimpleQueue[int]) -> None:
    os.read(0, 1)
    statuses.put(0)


def _reap(shell: int, statuses: SimpleQueue[int]) -> None:
    """A command that succeeds may have left its server in the background, which is then waited for."""
    with suppress(ChildProcessError):
        while True:
            pid, raw = os.wait()
            if pid == shell and (status := os.waitstatus_to_exitcode(raw)):
                statuses.put(status if status > 0 else 128 - status)
    statuses.put(0)


def _end_all(shell: int) -> None:
    """SIGTERM comes first, so that a container or a database can be shut down."""
    deadline, asked = time.monotonic() + GRACE_SECONDS, set[psutil.Process]()
    while living := list(filter(_lives, {*asked, *psutil.Process().children(recursive=True)})):
        if (late := time.monotonic() - deadline) > GRACE_SECONDS:
            return  # What is left belongs to another user.
        for process in living if late > 0 or not asked else []:
            with suppress(psutil.Error):
                process.send_signal(signal.SIGKILL if late > 0 else signal.SIGTERM)
        asked.update(living)
        time.sleep(0.02)
    if sys.platform != "linux":  # Only their group leads to the orphans there.
        with suppress(OSError):
            os.killpg(shell, signal.SIGKILL)


def _lives(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
