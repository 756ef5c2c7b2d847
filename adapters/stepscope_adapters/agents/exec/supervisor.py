"""The parent of a program under `exec`. It outlives a killed engine, to end the program and close the record.

It reads lines of JSON from a socket: first what to run, then signals to pass on, or `stop`. It answers once,
with the exit status or an error. It has a process group of its own, which the terminal's signals miss.
"""

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

STOP = "stop"
GOODBYE = "goodbye"

_GRACE_SECONDS = 3
_PR_SET_CHILD_SUBREAPER = 36


class Supervisor:
    """The main thread waits for children, and another listens to the engine."""

    def __init__(self, engine: socket.socket) -> None:
        self._engine, self._lines = engine, engine.makefile("rb")
        self._order: dict[str, Any] = json.loads(self._lines.readline())
        self._stopping, self._exited = threading.Lock(), threading.Event()

    def run(self) -> None:
        order = self._order
        try:
            program = subprocess.Popen(
                order["argv"], env=order["environment"], process_group=order["group"], close_fds=False
            )
        except OSError as error:
            self._answer({"error": f"{order['argv'][0]}: {error.strerror}"})
            return
        for descriptor in range(3):  # Whoever reads the program's streams must not wait for this process.
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        listening = threading.Thread(target=self._listen, args=(program.pid,))
        listening.start()
        while (ended := os.wait())[0] != program.pid:  # The others are orphans that came to us.
            pass
        program.returncode = code = os.waitstatus_to_exitcode(ended[1])
        self._exited.set()
        self._end(daemons=False)
        self._answer({"status": code if code >= 0 else 128 - code})
        listening.join()

    def _listen(self, pid: int) -> None:
        with suppress(OSError):
            for message in map(json.loads, self._lines):
                if message == GOODBYE:
                    return
                if message == STOP:
                    self._end(daemons=True)
                elif not self._exited.is_set():
                    with suppress(ProcessLookupError):
                        (os.kill if self._order["group"] else os.killpg)(pid, message)
        self._end(daemons=True, grace=0)
        from stepscope.runs.exec_run import close_after_kill  # It is slow to import, and seldom needed.

        close_after_kill(Path(self._order["db"]), self._order["run_id"])

    def _end(self, *, daemons: bool, grace: float = _GRACE_SECONDS) -> None:
        """Ask the processes to end, and then make them. A daemon is one that has left our session."""
        with self._stopping:
            left, deadline = _descendants(daemons), time.monotonic() + grace
            _send(left, signal.SIGTERM)
            while left := _alive({*left, *_descendants(daemons)}):
                if time.monotonic() >= deadline and not _send(left, signal.SIGKILL):
                    return
                time.sleep(0.02)

    def _answer(self, message: dict[str, Any]) -> None:
        with suppress(OSError):
            self._engine.sendall(json.dumps(message).encode() + b"\n")


def _descendants(daemons: bool) -> list[psutil.Process]:
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(OSError):
            if daemons or os.getsid(process.pid) == os.getsid(0):
                found.append(process)
    return found


def _alive(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def _send(processes: Iterable[psutil.Process], number: int) -> int:
    """Returns how many got it. One that runs as another user, as under sudo, cannot."""
    sent = 0
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
            sent += 1
    return sent


def _main() -> None:
    if sys.platform == "linux":  # Orphans then become our children, and can be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: None)  # Unlike an ignored signal, a handler is not inherited.
    engine = socket.socket(fileno=int(sys.argv[1]))
    engine.set_inheritable(False)
    if engine.recv(1, socket.MSG_PEEK):  # The engine may have died before it said what to run.
        Supervisor(engine).run()


if __name__ == "__main__":
    _main()
