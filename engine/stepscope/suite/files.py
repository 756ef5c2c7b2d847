"""This module lists the files that make up a suite's tasks, and their hashes."""

import hashlib
import io
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from stepscope.errors import BadInput
from stepscope.suite import ignored_files
from stepscope.suite.schema import Suite, Task

# Git's history may hold the answer, and the rest changes whenever someone runs the tests.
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
    return (folder / name for name in task_names(folder, private, include, empty_folders=empty_folders))


def task_names(
    folder: Path, private: Collection[Path], include: Sequence[str] | None, *, empty_folders: bool = False
) -> Iterator[str]:
    """As `task_files`, by their path from `folder`."""
    names = (name for name, kept in _sorted_out(folder, private, include) if kept)
    return (name.removesuffix("/") for name in names if empty_folders or not name.endswith("/"))


def left_out(task: Task, private: Collection[Path] = ()) -> list[str]:
    """What `include` could bring into the task's workspace, by relative path. A folder ends in a slash."""
    return [
        name
        for root in task.files()
        if (include := task.includes(root)) is not None
        for name, kept in _sorted_out(root, private, include)
        if not kept
    ]


def _sorted_out(
    folder: Path, private: Collection[Path], include: Sequence[str] | None
) -> Iterator[tuple[str, bool]]:
    """Each file and empty folder, with whether it is kept. One left out stands for its content."""

    def children(prefix: str) -> list[tuple[str, "os.DirEntry[str]"]]:
        return sorted(((prefix + entry.name, entry) for entry in os.scandir(folder / prefix)), reverse=True)

    rules = None if include is None else ignored_files.Rules(folder, include)
    # A store comes with NAME-wal, NAME-shm and its locks.
    hidden, companions = set(map(str, private)), tuple(f"{path}-" for path in private if path.is_file())
    waiting = children("")
    while waiting:
        name, entry = waiting.pop()
        if entry.name in _LEFT_OUT or entry.path in hidden or entry.path.startswith(companions):
            continue
        if entry.is_symlink() or entry.is_file():
            yield name, rules.keeps_file(name) if rules else entry.name != ".env"
        elif entry.is_dir() and not (folder / name / "pyvenv.cfg").exists():
            # git does not list a folder without files.
            if not (rules is None or rules.enters(name) or _holds_no_file(folder / name)):
                yield f"{name}/", False
            elif inside := children(f"{name}/"):
                waiting += inside
            else:
                yield f"{name}/", True


def _holds_no_file(folder: Path) -> bool:
    unreadable: list[OSError] = []
    has_any = any(
        files or any(Path(place, name).is_symlink() for name in folders)
        for place, folders, files in os.walk(folder, onerror=unreadable.append)
    )
    return not (has_any or unreadable)


def file_hash(path: Path | str) -> str:
    if os.path.islink(path):  # noqa: PTH114
        return hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest()  # noqa: PTH115
    digest = hashlib.sha256()
    with io.FileIO(path) as file:  # `hashlib.file_digest` clears 256 KB for each file, however small.
        while piece := file.read(2**16):
            digest.update(piece)
    return digest.hexdigest()


def hashes(suite: Suite, private: Collection[Path]) -> dict[str, str]:
    """The hashes of the tasks' files and of the plug-ins beside the suite, by path, less what is missing."""
    found: dict[str, str] = {}
    try:
        roots = ((root, task.includes(root)) for task in suite.tasks for root in task.files())
        plugin_files = suite.plugin_scope.files if suite.plugin_scope else []
        for root, include in dict.fromkeys([*roots, *((file, None) for file in plugin_files)]):
            files = [str(root)] if root.exists() else []
            if root.is_dir():
                files = [os.path.join(root, name) for name in task_names(root, private, include)]  # noqa: PTH118
            found |= {path.encode(errors="replace").decode(): file_hash(path) for path in files}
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
