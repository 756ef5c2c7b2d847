"""The installed program in a real pseudo-terminal, which answers none of its questions."""

import os
import pty
import re
import select
import subprocess
import sys
import termios
import time
from pathlib import Path

ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def test_replay_steps_on_a_key_and_leaves_the_terminal_as_it_found_it(db, ids):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    modes = termios.tcgetattr(theirs)
    written = bytearray()

    def wait_for(words):
        deadline = time.monotonic() + 60
        while words not in (raw := written.decode(errors="replace")) + ESCAPES.sub("", raw):
            assert time.monotonic() < deadline, raw
            exited = program.poll() is not None
            if select.select([ours], [], [], 0.1)[0]:
                written.extend(os.read(ours, 65536))
            else:
                assert not exited, raw

    command = [Path(sys.executable).with_name("stepscope"), "replay", ids[0], "--db", db]
    environment = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as program:
        try:
            wait_for("books.example/page-1")
            wait_for("61%")
            assert b"page-2" not in written
            os.write(ours, b"l")
            wait_for("books.example/page-2")
            os.write(ours, b"q")
            wait_for("\x1b[?1049l")  # back from the alternate screen
            wait_for("\x1b[?25h")  # the cursor is visible
            assert program.wait(60) == 0
        finally:
            program.kill()
    assert termios.tcgetattr(theirs) == modes
    assert b"Traceback" not in written
    os.close(ours)
    os.close(theirs)
