"""`import --follow` in a real terminal, on growing and on quiet files; and the import of a long file."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.figure import Figure
from benchmarks.terminal import terminal
from stepscope.store.reader import StoreReader
from support.agent_logs import Claude, lines, write
from support.project import STEPSCOPE

SHORT, LONG, QUIET = 100, 10_000, 2000
_LINES, _IDLE_SECONDS, _MEGABYTES = 15, 15, 200


def _until_stored(screen, db, attempts, steps):
    while True:
        screen.idle(1)
        with StoreReader(db) as store:
            if [each.steps for each in store.attempts(store.run().id)] == [steps] * attempts:
                return screen.idle(2)


def _line_to_screen(folder, steps):
    """Return the median seconds from a write to its paint, and the CPU seconds that a line costs."""
    agent, db = Claude(), folder / f"{steps}.db"
    file = write(folder / str(steps) / "s.jsonl", [agent.user(0, "Go."), *agent.work(steps)])
    with terminal(STEPSCOPE, "import", "--follow", file.parent, "--db", db) as screen:
        screen.press("", "import")
        _until_stored(screen, db, 1, steps)
        process, waits = psutil.Process(screen.program.pid), []
        before = sum(process.cpu_times()[:2])
        for n in range(steps + 1, steps + 1 + _LINES):
            with file.open("ab") as stream:
                stream.write(lines(agent.work(1, first=n)))
            waits.append(screen.press("", f"part{n}"))
            screen.idle(0.3 + n % 5 / 50)
        used = sum(process.cpu_times()[:2]) - before
        screen.quit()
    return statistics.median(waits), max(waits), used / _LINES


def _quiet_share(folder, name, age):
    logs, db = folder / name, folder / f"{name}.db"
    for n in range(QUIET):
        agent = Claude(f"s{n}")
        file = write(logs / f"p{n % 40}/s{n}.jsonl", [agent.user(0, f"Task {n}"), agent.say(1, "Done.")])
        os.utime(file, (time.time() - age,) * 2)
    with terminal(STEPSCOPE, "import", "--follow", logs, "--db", db) as screen:
        screen.press("", "import")
        _until_stored(screen, db, QUIET, 1)
        process = psutil.Process(screen.program.pid)
        before = sum(process.cpu_times()[:2])
        screen.idle(_IDLE_SECONDS)
        used = sum(process.cpu_times()[:2]) - before
        screen.quit()
    return 100 * used / _IDLE_SECONDS


def _import_megabytes(folder):
    agent, file = Claude(), folder / "long.jsonl"
    with file.open("wb") as stream:
        stream.write(lines([agent.user(0, "Go.")]))
        rows = agent.work(10**6, "a line of output → ok\n" * 400)
        while stream.tell() < _MEGABYTES * 10**6:
            stream.write(lines([next(rows), next(rows)]))
    command = [STEPSCOPE, "import", file, "--db", folder / "long.db"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1000


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        memory = _import_megabytes(folder)
        short, long = (_line_to_screen(folder, steps) for steps in (SHORT, LONG))
        old, recent = _quiet_share(folder, "old", 86_400), _quiet_share(folder, "recent", 120)
    return [
        Figure(
            f"Follow: a new line to the screen, median, after {LONG:,} steps", 1000 * long[0], "ms", most=500
        ),
        Figure(f"Follow: the slowest of {_LINES} such lines", 1000 * long[1], "ms", most=500),
        Figure(
            f"Follow: CPU for a line, {LONG:,} steps / {SHORT}", 1000 * long[2], "ms", 1000 * short[2], 1.5
        ),
        Figure(f"Follow: CPU on {QUIET:,} files that are a day old", old, "%", most=2),
        Figure(f"Follow: CPU on {QUIET:,} files that wait for their person", recent, "%", most=2),
        Figure(f"Import of a {_MEGABYTES} MB transcript: peak memory", memory, "MB", most=300),
    ]
