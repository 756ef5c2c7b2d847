"""This module limits one command in a workspace, so that it cannot take what other attempts need."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from stepscope.errors import Fault
from stepscope_adapters.sandbox import memory_limit
from stepscope_adapters.sandbox.disk_limit import Share


class CommandLimits:
    """`CommandLimits` applies the disk and memory limits to one command while it runs."""

    def __init__(self, share: Share) -> None:
        self._share, self._watch = share, memory_limit.MemoryLimit()

    @property
    def stopped(self) -> str | None:
        """The limit at which some of its processes were killed."""
        return self._watch.stopped

    @property
    def preamble(self) -> str:
        """Return bash's limits. If memory runs out between two polls, the kernel kills a command, not the
        engine.
        """
        kilobytes = max(self._share.disk.max_file_bytes() // 1024, 1)
        return f"{{ ulimit -c 0; ulimit -f {kilobytes}; echo 1000 > /proc/self/oom_score_adj; }} 2>/dev/null"

    @asynccontextmanager
    async def watching(self, pid: int, kill: Callable[[], None]) -> AsyncIterator[None]:
        """`kill` ends the group of `pid`. Raises `Fault` if the command had to make room for others."""
        self._share.check()
        self._share.killers.add(kill)
        watching = asyncio.create_task(self._watch.run(pid, kill))
        try:
            yield
        finally:
            self._share.killers.discard(kill)
            watching.cancel()
        self._share.check()
        if self._watch.crowded:
            raise Fault("the machine ran short of memory, and its command held the most; use fewer jobs")
