"""How much memory this process and its children may use."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")


@cache
def total() -> int:
    """The machine's memory, or less in a container or a job with a limit."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controllers)
            for folder in (Path(group.lstrip("/")) / "-").parents if name else ():
                with suppress(OSError, ValueError):
                    limits.append(int((_CGROUPS / controllers / folder / str(name)).read_text()))
    return int(min(limits))
