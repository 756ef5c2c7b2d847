"""The board on 64 live attempts that log 200 events a second."""

import random

from benchmarks.figure import Figure
from benchmarks.monitor_load import EVENTS_A_SECOND, KEYS, LIVE, live_store, p95_ms, share_of_a_core, timed
from benchmarks.terminal import terminal
from support.project import STEPSCOPE


def _latencies(screen):
    """Each key marks an attempt and moves down, so the list scrolls from about halfway."""
    chance = random.Random(2)
    screen.press("OOOOOOO", "by start")  # In this order no attempt comes under the cursor twice.
    for marked in range(1, KEYS + 1):
        yield timed(screen, " ", f"{marked} marked", chance)
    screen.press("AAO", "by trouble")


def measure():
    with live_store() as db, terminal(STEPSCOPE, "watch", "--db", db) as screen:
        screen.press("", "by trouble")
        screen.idle(2)
        share = share_of_a_core(screen)
        waited, worked = zip(*_latencies(screen), strict=True)
        screen.quit()
    load = f"Board, {LIVE} live attempts, {EVENTS_A_SECOND} events a second"
    return [
        Figure(f"{load}: CPU", 100 * share, "% of a core", most=10),
        Figure("The same: key to paint, p95", p95_ms(waited), "ms", most=33),
        Figure("The same in CPU time, which a busy machine inflates less", p95_ms(worked), "ms"),
    ]
