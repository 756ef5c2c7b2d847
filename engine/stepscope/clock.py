"""An attempt's own time: it stands still while the waiting is ours and not the model's."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from stepscope.errors import Ended
from stepscope.outcomes import Reason


class Clock:
    def __init__(self) -> None:
        self._zero = time.monotonic()
        self._stopped_at = 0.0
        self._stops = 0
        self._limit: tuple[asyncio.Timeout, float] | None = None

    def now(self) -> float:
        return (self._stopped_at if self._stops else time.monotonic()) - self._zero

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Stop the clock. May be nested."""
        if not self._stops:
            self._stopped_at = time.monotonic()
        self._stops += 1
        self._set_alarm()
        try:
            yield
        finally:
            self._stops -= 1
            if not self._stops:
                self._zero += time.monotonic() - self._stopped_at
            self._set_alarm()

    @asynccontextmanager
    async def limit(self, seconds: float) -> AsyncIterator[None]:
        """Interrupt the block with `time_limit` when the clock reads `seconds`."""
        timeout = asyncio.timeout(None)
        try:
            async with timeout:
                self._limit = timeout, seconds
                self._set_alarm()
                yield
        except TimeoutError:
            if not timeout.expired():
                raise
            raise Ended(Reason.TIME_LIMIT, f"all {seconds:g} seconds are used") from None
        finally:
            self._limit = None

    def _set_alarm(self) -> None:
        if self._limit and not self._limit[0].expired():
            timeout, seconds = self._limit
            timeout.reschedule(
                None if self._stops else asyncio.get_running_loop().time() + seconds - self.now()
            )
