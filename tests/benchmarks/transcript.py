"""Opening the transcript of a coding attempt of 10,000 steps, beside one of 100, in a real terminal."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.terminal import terminal
from support.project import STEPSCOPE
from tui.monitor.recorded import long_run

SHORT, LONG = 100, 10_000
_TRIES = 5


def _visit(db):
    """Seconds from the command's start to the transcript, and from `T` in the run's screen."""
    with terminal(STEPSCOPE, "replay", "rounding", "--transcript", "--db", db) as screen:
        from_start = screen.press("", "part_2.py")
        screen.press("e", "must round")
        screen.press("\t", "THIS STEP")
        screen.idle(0.5)
        from_key = screen.press("T", "enter unfolds")
        screen.quit()
    return from_start, from_key


def measure():
    with tempfile.TemporaryDirectory() as folder:
        stores = {steps: Path(folder, f"{steps}.db") for steps in (SHORT, LONG)}
        for steps, db in stores.items():
            long_run(db, steps, edit=steps - 33)
        tries = [[_visit(db) for db in stores.values()] for _ in range(_TRIES)]
    short, long = (
        [statistics.median(each) for each in zip(*it, strict=True)] for it in zip(*tries, strict=True)
    )
    title = f"Transcript of {LONG:,} steps / {SHORT} steps"
    return [
        Figure(f"{title}: from the command's start", long[0], "s", short[0], 1.5),
        Figure(f"{title}: from the key", 1000 * long[1], "ms", 1000 * short[1], 1.5),
    ]
