"""This module has a clock and an event loop that stand still while this process is suspended."""

import asyncio
import os
import threading
import time

_HEARTBEAT_SECONDS = 0.1
_MIN_PAUSE = 1.0


class _Heartbeat:
    """A thread looks at the time ten times a second. A long gap in which no code ran was a pause."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._paused = 0.0
        self._seen: float | None = None
        self._cpu = 0.0

    def now(self) -> float:
        seen, instant = self._seen, time.monotonic()
        # After a pause any thread may wake first, so each reader checks for one.
        if seen is None or instant - seen > _MIN_PAUSE:
            instant = self._look()
        return instant - self._paused

    def _look(self) -> float:
        with self._lock:
            instant, cpu = time.monotonic(), time.process_time()
            if self._seen is None:
                threading.Thread(target=self._keep_looking, name="heartbeat", daemon=True).start()
            elif (idle := instant - self._seen - (cpu - self._cpu)) > _MIN_PAUSE:
                self._paused += idle - 2 * _HEARTBEAT_SECONDS  # the margin keeps the clock from going back
            self._seen, self._cpu = instant, cpu
            return instant

    def _keep_looking(self) -> None:
        while True:
            time.sleep(_HEARTBEAT_SECONDS)
            self._look()

    def restart(self) -> None:
        """A forked child has none of its parent's threads."""
        self._lock, self._seen = threading.Lock(), None


_HEARTBEAT = _Heartbeat()
os.register_at_fork(after_in_child=_HEARTBEAT.restart)

monotonic = _HEARTBEAT.now
"""Like `time.monotonic`, less the time under Ctrl-Z or in a paused machine."""


class EventLoop(asyncio.SelectorEventLoop):
    """No timeout on this loop runs out because the process was suspended."""

    def time(self) -> float:
        return monotonic()
