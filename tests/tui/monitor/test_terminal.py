"""The installed program in a real pseudo-terminal, which answers none of its questions."""

import os
import pty
import re
import subprocess
import termios
import threading
from contextlib import contextmanager, suppress

from support.model_server import ModelServer, system_one
from support.project import STEPSCOPE, until
from support.shop import decider

ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Terminal:
    """Reads all the time, as a terminal does: a program whose output is left unread stops in its tracks."""

    def __init__(self, ours, program):
        self._ours, self._program, self._since = ours, program, 0
        self.written = bytearray()
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        with suppress(OSError):  # the other end has closed
            while data := os.read(self._ours, 65536):
                self.written.extend(data)

    def type(self, keys):
        self._since = len(self.written)
        os.write(self._ours, keys.encode())

    def sees(self, *words):
        """In what was drawn since the last key."""

        def drawn():
            return ESCAPES.sub("", self.written[self._since :].decode(errors="replace"))

        with suppress(AssertionError):
            until(lambda: all(word in drawn() for word in words) or self._program.poll() is not None)
        assert all(word in drawn() for word in words), drawn()[-4000:]


@contextmanager
def terminal(project, *arguments):
    """The program must have been told to quit, and must leave the terminal as it found it."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    modes = termios.tcgetattr(theirs)
    environment = project.env | {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command = [STEPSCOPE, *arguments]
    with subprocess.Popen(
        command, cwd=project.folder, env=environment, start_new_session=True, **streams
    ) as program:
        try:
            yield (screen := Terminal(ours, program))
            assert program.wait(60) == 0
        finally:
            program.kill()
    assert termios.tcgetattr(theirs) == modes
    os.close(theirs)
    screen.reader.join(60)
    os.close(ours)
    assert b"\x1b[?1049l" in screen.written  # back from the alternate screen
    assert b"\x1b[?25h" in screen.written  # the cursor is visible
    assert b"Traceback" not in screen.written


def test_replay_steps_on_a_key(project, db, ids):
    with terminal(project, "replay", ids[0], "--db", db) as screen:
        screen.sees("books.example/page-1", "61%")
        assert b"page-2" not in screen.written
        screen.type("l")
        screen.sees("books.example/page-2")
        screen.type("/failed\r")
        screen.sees("false done", "1/3 failed")
        screen.type("q")


def test_a_live_run_is_steered_from_a_second_terminal_and_then_forked(project, shop):
    def unsure(request):
        if request.json["state"]["recent_actions"]:
            return system_one(request, operation="DONE")
        emma = request.option("click_target", "Emma")
        return system_one(request, operation="CLICK", click_target=emma, probability=0.4)

    with ModelServer(unsure) as server:
        project.suite(models={"jev": decider(server)}, tasks=[shop.task("dune", "Open Dune")])
        engine = project.start("run", "suite.toml", "--hold-below", 0.5, "--no-controls")
        until(lambda: server.requests)
        with terminal(project, "watch") as screen:
            screen.sees("HELD at step 1: 40% is below 50%")
            assert shop.visits == ["/"]
            screen.type("odune\r")
            screen.sees("PASSED", "✎1")
            project.finish(engine)
            screen.type("gFbare\r")
            screen.sees("Which model goes on?")
            screen.type("\r")
            screen.sees("a fork of", "FAILED")
            until(lambda: project.sql("SELECT status FROM runs") == [("finished",)] * 2)  # or q would ask
            screen.type("c")
            screen.sees("≠ from step 1")
            screen.type("q")
    assert shop.visits == ["/", "/dune", "/", "/bare"]
    assert project.sql("SELECT outcome, assisted FROM attempts ORDER BY rowid") == [
        ("passed", 1),
        ("failed", 1),
    ]
