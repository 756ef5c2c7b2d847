"""The files that make up a suite's tasks, and their hashes."""

import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from stepscope.errors import BadInput
from stepscope.suite import ignored_files
from stepscope.suite.schema import Suite, Task

# History may hold the answer; the rest changes whenever someone runs the tests.
_LEFT_OUT = {
    ".git",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".DS_Store",
    ignored_files.LISTING,
}


def task_files(
    folder: Path,
    private: Collection[Path] = (),
    include: Sequence[str] | None = None,
    *,
    empty_folders: bool = False,
) -> Iterator[Path]:
    """The files and links below `folder`, less caches, virtual environments and the `private` paths.

    With `include` it is a repo, which lacks what git ignores and credential files unless they are named.
    """
    paths = (path for path, kept in _sorted_out(folder, private, include) if kept)
    return (path for path in paths if empty_folders or path.is_symlink() or not path.is_dir())


def left_out(task: Task, private: Collection[Path] = ()) -> list[str]:
    """What `include` could bring into the task's workspace, by relative path. A folder ends in a slash."""
    return [
        f"{path.relative_to(root)}{'/' * path.is_dir()}"
        for root in task.files()
        if (include := task.includes(root)) is not None
        for path, kept in _sorted_out(root, private, include)
        if not kept
    ]


def _sorted_out(
    folder: Path, private: Collection[Path], include: Sequence[str] | None
) -> Iterator[tuple[Path, bool]]:
    """Each file and empty folder, with whether it is kept. One left out stands for its content."""
    rules = None if include is None else ignored_files.Rules(folder, include)
    # A store comes with NAME-wal, NAME-shm and its locks.
    hidden, companions = set(private), tuple(f"{path}-" for path in private if path.is_file())
    waiting = sorted(folder.iterdir(), reverse=True)
    while waiting:
        path = waiting.pop()
        if path.name in _LEFT_OUT or path in hidden or str(path).startswith(companions):
            continue
        if path.is_symlink() or path.is_file():
            yield path, rules.keeps_file(path) if rules else path.name != ".env"
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            # git does not list a folder without files.
            if not (rules is None or rules.enters(path) or _holds_no_file(path)):
                yield path, False
            elif children := sorted(path.iterdir(), reverse=True):
                waiting += children
            else:
                yield path, True


def _holds_no_file(folder: Path) -> bool:
    unreadable: list[OSError] = []
    has_any = any(
        files or any(Path(place, name).is_symlink() for name in folders)
        for place, folders, files in os.walk(folder, onerror=unreadable.append)
    )
    return not (has_any or unreadable)


def file_hash(path: Path) -> str:
    if path.is_symlink():
        return hashlib.sha256(os.fsencode(path.readlink())).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hashes(suite: Suite, private: Collection[Path]) -> dict[str, str]:
    """The hashes of the tasks' files and of the plug-ins beside the suite, by path, less what is missing."""
    found: dict[str, str] = {}
    try:
        roots = ((root, task.includes(root)) for task in suite.tasks for root in task.files())
        plugin_files = suite.plugin_scope.files if suite.plugin_scope else []
        for root, include in dict.fromkeys([*roots, *((file, None) for file in plugin_files)]):
            files = task_files(root, private, include) if root.is_dir() else [root] if root.exists() else []
            found |= {str(path).encode(errors="replace").decode(): file_hash(path) for path in files}
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from error
    return found


def of_task(hashes: dict[str, str], task: Task) -> dict[str, str]:
    roots = {str(root) for root in task.files()}
    folders = tuple(f"{root}/" for root in roots)
    return {path: digest for path, digest in hashes.items() if path in roots or path.startswith(folders)}


def changes(before: dict[str, str], now: dict[str, str]) -> list[str]:
    """The paths that differ. A file that is still there, but is no part of the task now, does not count."""
    differing = (path for path in before.keys() | now.keys() if before.get(path) != now.get(path))
    return sorted(path for path in differing if path in now or not Path(path).is_file())


def refuse_changes(before: dict[str, str], now: dict[str, str]) -> None:
    if changed := changes(before, now):
        first, more = changed[0], f" (and {len(changed) - 1} more)" if changed[1:] else ""
        how = "was added" if first not in before else "was removed" if first not in now else "has changed"
        raise BadInput(f"{first}{more} {how} since the run began; undo the change, or start a new run")
