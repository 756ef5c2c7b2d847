"""This module keeps an attempt's own time, which stands still while the waiting is the harness's."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from stepscope.attempt.suspension import monotonic
from stepscope.errors import StopAttempt
from stepscope.log.outcomes import Reason


class Clock:
    """Counts an attempt's seconds, and can be paused while the waiting is the harness's."""

    def __init__(self, trunk: "Clock | None" = None) -> None:
        self._trunk = trunk
        self._read, self._read_at = trunk.now() if trunk else 0.0, monotonic()
        self._stops = 0
        self._running_branches = 0
        self._alarms: dict[asyncio.Timeout, float] = {}
        self._timer: asyncio.TimerHandle | None = None
        """It is due no later than the next alarm. A pause leaves it set, since moving it would cost more."""
        self._limits: set[asyncio.Timeout] = set()
        self._ending: StopAttempt | None = None

    @property
    def _running(self) -> bool:
        return not self._stops or self._running_branches > 0

    def now(self) -> float:
        return self._read + (monotonic() - self._read_at if self._running else 0)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock, unless a branch of it runs. May be nested."""
        self._change(stops=1)
        try:
            yield
        finally:
            self._change(stops=-1)

    def turn_back(self, seconds: float) -> None:
        """Take off the last `seconds`, which have turned out to be a wait for a busy server."""
        self._change()
        self._read = max(0.0, self._read - seconds)
        self._set_alarms()
        if self._trunk and self._trunk._running_branches <= 1:
            self._trunk.turn_back(seconds)

    @contextmanager
    def branch(self) -> Iterator["Clock"]:
        """Yield a clock for one of several things done at once. It starts at this one's reading and stops
        alone.
        """
        self._change(branches=1)
        branch = Clock(self)
        try:
            yield branch
        finally:
            self._change(branches=-branch._running)
            branch._trunk = None

    def _change(self, stops: int = 0, branches: int = 0) -> None:
        ran, moment = self._running, monotonic()
        self._read, self._read_at = self._read + (moment - self._read_at if ran else 0), moment
        self._stops += stops
        self._running_branches += branches
        if self._running != ran:
            # An alarm that is about to go off must wait for the end of a pause.
            if not self._timer or any(timeout.when() is not None for timeout in self._alarms):
                self._set_alarms()
            if self._trunk:
                self._trunk._change(branches=self._running - ran)

    @asynccontextmanager
    async def alarm(self, timeout: asyncio.Timeout, reading: float) -> AsyncIterator[None]:
        """Enter `timeout`, and let it expire when this clock reads `reading`."""
        async with timeout:
            self._alarms[timeout] = reading
            try:
                self._set_alarms()
                yield
            finally:
                del self._alarms[timeout]
                self._set_alarms()

    @asynccontextmanager
    async def limit(self, seconds: float) -> AsyncIterator[None]:
        """Interrupt the block with `time_limit` when the clock reads `seconds`."""
        timeout = asyncio.timeout(None)
        self._limits.add(timeout)
        try:
            async with self.alarm(timeout, seconds):
                yield
        except TimeoutError:
            if not timeout.expired():
                raise
            ending, self._ending = self._ending, None
            raise ending or StopAttempt(Reason.TIME_LIMIT, f"all {seconds:g} seconds are used") from None
        finally:
            self._limits.remove(timeout)

    @property
    def ending(self) -> StopAttempt | None:
        """What the attempt has been cut short with, while its `limit` has yet to raise that."""
        if self._trunk:
            return self._trunk.ending
        return self._ending if self._limits else None

    def cut_short(self, ending: StopAttempt) -> None:
        """Make the `limit` under way, or else the next one, raise this at once."""
        self._ending = ending
        self._set_alarms()

    def _set_alarms(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, waits = None, []
        for timeout, reading in self._alarms.items():
            if timeout.expired():
                continue
            seconds = reading - self.now()
            is_due = (self._running and seconds <= 0) or (self._ending and timeout in self._limits)
            timeout.reschedule(0 if is_due else None)
            if self._running and not is_due:
                waits.append(seconds)
        if waits:
            self._timer = asyncio.get_running_loop().call_later(min(waits), self._set_alarms)
