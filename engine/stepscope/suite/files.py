"""The files that make up a suite's tasks, and their hashes."""

import hashlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from stepscope.errors import BadInput
from stepscope.suite.schema import Suite, Task

# History may hold the answer, and `.env` holds keys; the rest changes whenever someone runs the tests.
_LEFT_OUT = {".git", ".env", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}


def task_files(folder: Path, private: Collection[Path] = ()) -> Iterator[Path]:
    """The files and links below `folder`, less caches, virtual environments and the `private` paths."""
    for path in sorted(folder.iterdir()):
        if path.name in _LEFT_OUT or _is_private(path, private):
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            yield from task_files(path, private)


def _is_private(path: Path, private: Collection[Path]) -> bool:
    # A store comes with NAME-wal, NAME-shm and its locks.
    return any(path == other or (other.is_file() and str(path).startswith(f"{other}-")) for other in private)


def file_hash(path: Path) -> str:
    if path.is_symlink():
        return hashlib.sha256(os.fsencode(path.readlink())).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hashes(suite: Suite, private: Collection[Path]) -> dict[str, str]:
    """By path. What is missing has no entry."""
    found: dict[str, str] = {}
    try:
        for root in dict.fromkeys(root for task in suite.tasks for root in task.files()):
            files = task_files(root, private) if root.is_dir() else [root] if root.exists() else []
            found |= {str(path).encode(errors="replace").decode(): file_hash(path) for path in files}
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from error
    return found


def of_task(hashes: dict[str, str], task: Task) -> dict[str, str]:
    roots = {str(root) for root in task.files()}
    folders = tuple(f"{root}/" for root in roots)
    return {path: digest for path, digest in hashes.items() if path in roots or path.startswith(folders)}


def refuse_changes(before: dict[str, str], now: dict[str, str]) -> None:
    changed = sorted(path for path in before.keys() | now.keys() if before.get(path) != now.get(path))
    if changed:
        first, more = changed[0], f" (and {len(changed) - 1} more)" if changed[1:] else ""
        how = "was added" if first not in before else "was removed" if first not in now else "has changed"
        raise BadInput(f"{first}{more} {how} since the run began; undo the change, or start a new run")
