"""`stepscope import --follow --plain`, as a process beside a test."""

import signal
import subprocess
import threading
from contextlib import contextmanager

from support.project import STEPSCOPE

_PATIENCE_SECONDS = 120


def until(printed, words):
    assert any(words in line for line in printed), f"{words!r} was never printed"


@contextmanager
def following(project, *paths):
    """Yield its lines, once it is watching."""
    command = [STEPSCOPE, "import", "--follow", "--plain", "--db", project.db, *paths]
    with subprocess.Popen(
        command, cwd=project.folder, env=project.env, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        timeout = threading.Timer(_PATIENCE_SECONDS, process.kill)
        timeout.start()
        try:
            until(process.stdout, "following its files")
            yield process.stdout
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate()
            timeout.cancel()
    assert process.returncode == 0
