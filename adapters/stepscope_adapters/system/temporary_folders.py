"""This module makes temporary folders that a later process removes if their own is killed."""

import fcntl
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from stepscope_adapters.system import safe_trees
from stepscope_adapters.system.threads import in_thread


@asynccontextmanager
async def folder(prefix: str) -> AsyncIterator[Path]:
    """Yield a new folder, which is locked while it is in use."""
    await in_thread(partial(_sweep, prefix))
    root = Path(tempfile.mkdtemp(prefix=prefix)).resolve()
    with (root / "new").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        (root / "new").rename(root / "lock")
        try:
            yield root
        finally:
            await in_thread(partial(_remove, root))


def adopt(root: Path, other: Path) -> None:
    """Have a folder that another program made removed along with `root`."""
    (root / "adopted").symlink_to(other)


def _sweep(prefix: str) -> None:
    for lock_file in Path(tempfile.gettempdir()).glob(f"{prefix}*/lock"):
        with suppress(OSError), lock_file.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if lock_file.parent.lstat().st_uid == os.getuid():
                _remove(lock_file.parent)


def _remove(root: Path) -> None:
    """The lock goes last, so that the next sweep finds whatever could not be removed now."""
    with suppress(OSError):
        if (root / "adopted").is_symlink():
            safe_trees.remove((root / "adopted").readlink())
        for path in root.iterdir():
            if path.name != "lock":
                safe_trees.remove(path)
        safe_trees.remove(root)
