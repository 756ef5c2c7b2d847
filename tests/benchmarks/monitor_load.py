"""The monitor on 64 live attempts that log 200 events a second. A process stands in for their engine."""

import math
import multiprocessing
import random
import tempfile
import time
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path

from benchmarks import staging
from benchmarks.figure import Figure
from benchmarks.terminal import terminal
from stepscope.store.locks import RunLock
from stepscope.store.writer import Log
from support.project import STEPSCOPE

LIVE, EVENTS_A_SECOND, STEPS, PLANNED = 64, 200, 20, 1000
SECONDS, KEYS = 15, 100
_RUN, _BATCH = "10ad0001", 4


def _id(number):
    return f"{number:012x}"


def _engine(db, ready):
    """The attempts are at all stages, so some are ending and others starting all the time."""
    numbers, chance = count(), random.Random(1)

    def begin():
        number = next(numbers)
        return staging.attempt(_id(number), staging.place(number), STEPS)

    with Log(db) as log:
        _lock = RunLock.take(db, _RUN)
        log.append(_RUN, [staging.run_start(PLANNED)])
        live = [begin() for _ in range(LIVE)]
        for events in live:
            log.append(_RUN, list(islice(events, chance.randrange(25, 5 * STEPS))))
        ready.set()
        began = time.monotonic()
        for sent in count(0, _BATCH):
            batch = []
            for slot in (turn % LIVE for turn in range(sent, sent + _BATCH)):
                batch.append(next(live[slot]))
                if batch[-1].type == "attempt_ended":
                    live[slot] = begin()
                    batch.append(next(live[slot]))
            log.append(_RUN, batch)
            time.sleep(max(0, began + sent / EVENTS_A_SECOND - time.monotonic()))


def _cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def p95_ms(seconds):
    return 1000 * sorted(seconds)[math.ceil(0.95 * len(seconds)) - 1]


def _latencies(screen):
    """Keys turn to another attempt, and step through it. They come at no fixed phase of the polling."""
    chance = random.Random(2)
    for number in range(1, KEYS // 4 + 1):
        for key, painted in ("j", _id(number)), ("g", "shelf-1/"), ("l", "shelf-2/"), ("l", "shelf-3/"):
            yield timed(screen, key, painted, chance)


def timed(screen, key, painted, chance):
    """The seconds that a key took, on the clock and in CPU time."""
    screen.idle(chance.uniform(0.05, 0.15))
    before = _cpu_seconds(screen.program.pid)
    return screen.press(key, painted), _cpu_seconds(screen.program.pid) - before


@contextmanager
def live_store():
    context = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        db, ready = Path(folder, "stepscope.db"), context.Event()
        engine = context.Process(target=_engine, args=(db, ready), daemon=True)
        engine.start()
        try:
            assert ready.wait(120)
            yield db
            assert engine.is_alive()
        finally:
            engine.kill()
            engine.join()


def share_of_a_core(screen):
    before, began = _cpu_seconds(screen.program.pid), time.monotonic()
    screen.idle(SECONDS)
    return (_cpu_seconds(screen.program.pid) - before) / (time.monotonic() - began)


def measure():
    with live_store() as db, terminal(STEPSCOPE, "replay", _id(0), "--db", db) as screen:
        screen.press("", f"{LIVE} running")
        waited, worked = zip(*_latencies(screen), strict=True)
        screen.press("f", "following")
        share = share_of_a_core(screen)
        screen.quit()
    return [
        Figure(
            f"Monitor, {LIVE} live attempts, {EVENTS_A_SECOND} events a second: CPU",
            100 * share,
            "% of a core",
            most=15,
        ),
        Figure("The same: key to paint, p95", p95_ms(waited), "ms", most=50),
        Figure("The same in CPU time, which a busy machine inflates less", p95_ms(worked), "ms"),
    ]
