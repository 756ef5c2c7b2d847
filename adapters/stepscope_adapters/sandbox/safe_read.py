"""Reads a file in a tree where an agent may have left links, pipes and huge files."""

import ast
import os
import stat
import warnings
from contextlib import suppress
from pathlib import Path, PurePosixPath

from stepscope_adapters.system import safe_trees

_MAX_BYTES = 64 * 2**20


def content(root: Path, name: str, most: int = _MAX_BYTES) -> bytes | None:
    """Read an ordinary file below `root` that is reached through no link and is within the size limit."""
    # The root is not resolved, since it may be an overlay's.
    path, plain = root / name, PurePosixPath(name)
    with suppress(OSError, ValueError):
        if safe_trees.resolve(root, name) == str(plain):
            status = path.lstat()
            if stat.S_ISREG(status.st_mode) and status.st_size <= most:
                return path.read_bytes()
    return None


def text(root: Path, name: str) -> str | None:
    """As `content`, for source and settings. Encoding it with `os.fsencode` gives the same bytes."""
    data = content(root, name, most=8 * 2**20)
    return None if data is None else os.fsdecode(data)


def python_module(source: str) -> ast.Module | None:
    """The syntax tree of a `text`, or None if it does not parse."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source.removeprefix("\ufeff").encode(errors="replace").decode())
    return None
