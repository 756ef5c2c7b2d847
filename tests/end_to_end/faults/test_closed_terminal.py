import os
import pty
import select
import signal
import subprocess
import termios
import threading

import pytest

import stepscope
from support import calc
from support.model_server import ModelServer
from support.project import STEPSCOPE, until


@pytest.mark.parametrize(
    ("setsid", "flags", "statuses", "ending"),
    [
        (["--ctty"], ["--plain"], {130}, ("interrupted", "interrupted", 1)),
        (["--ctty"], [], {-signal.SIGHUP, -signal.SIGTERM}, ("finished", "done", 2)),
        ([], [], {-signal.SIGTERM}, ("finished", "done", 2)),
    ],
    ids=["a plain run stops", "a monitor's engine goes on", "also without SIGHUP"],
)
def test_the_terminal_closes_in_the_middle_of_a_run(project, all_gone, setsid, flags, statuses, ending):
    closed, drawn = threading.Event(), bytearray()

    def script(request):
        if calc.turn_of(request):
            closed.wait(60)
        return calc.plays(half=[calc.RIGHT])(request)

    def is_shown():
        while select.select([ours], [], [], 0)[0] and len(drawn) < 2**20:
            drawn.extend(os.read(ours, 65536))
        return len(chat.requests) == 2 and b"half" in drawn

    with ModelServer(script) as chat:
        project.suite(
            run={"controls": False}, models={"coder": calc.author(chat)}, tasks=[calc.task(project)]
        )
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 80))
        command = ["setsid", *setsid, STEPSCOPE, "run", "suite.toml", *flags]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with subprocess.Popen(
            command, cwd=project.folder, env=project.env | {"TERM": "xterm"}, **streams
        ) as program:
            try:
                os.close(theirs)
                until(is_shown)
                os.close(ours)
                assert program.wait(60) in statuses
            finally:
                program.kill()
                closed.set()
        until(all_gone)

    store = stepscope.Store(project.db)
    (attempt,) = store.attempts()
    assert (store.run().status, attempt.reason, attempt.steps) == ending
    assert not list(project.folder.glob("*.lock"))
