"""File operations on a tree that an agent may have booby-trapped: no link in it is ever followed."""

# A `Path` takes time for each of its parts, which adds up in a deep tree.
# ruff: noqa: PTH101, PTH102, PTH104, PTH106, PTH108, PTH115, PTH119, PTH208, PTH211

import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from stepscope.suite.files import file_hash

# Any of these can make a Python test run succeed without running a test.
_RUNNER_FILES = [
    *(f"**/{name}" for name in ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")),
    *("tox.ini", "**/sitecustomize.py", "pytest.py", "pytest", "unittest.py", "unittest"),
]
# What `test*` means below the root, where the bare glob would also catch `shop/testimonials.py`.
_DEEPER_TESTS = ["**/test", "**/tests", "**/tests.py", "**/test_*", "*_test.py"]
_SHARED_SETTINGS = ("pyproject.toml", "setup.cfg")

# The system opens no path beyond 4,096 bytes, or 1,024 on macOS, and the workspace's own place takes some.
_LONGEST_PATH = 3500 if sys.platform == "linux" else 700


def walk(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """The folders, files and links below `folder` by relative path, each folder before its content.

    All are made readable. Compiled Python is left out, so that only source is ever graded.
    """
    _open_up(folder)
    # A stack and not recursion, since folders can be nested deeper than Python's calls.
    waiting = sorted(os.listdir(folder), reverse=True)
    while waiting:
        name = waiting.pop()
        if len(os.fsencode(name)) > _LONGEST_PATH:
            continue
        path = f"{folder}/{name}"
        status = os.lstat(path)
        if stat.S_ISDIR(status.st_mode) and os.path.basename(name) != "__pycache__":
            yield name, _with_mode(path, status, stat.S_IRWXU)
            waiting += (f"{name}/{child}" for child in sorted(os.listdir(path), reverse=True))
        elif stat.S_ISREG(status.st_mode):
            yield name, _with_mode(path, status, stat.S_IRUSR)
        elif stat.S_ISLNK(status.st_mode):
            yield name, status


def entries(folder: Path) -> Iterator[Path]:
    """The files and links that `walk` finds."""
    return (folder / name for name, status in walk(folder) if not stat.S_ISDIR(status.st_mode))


def copy_files(source: Path, files: Iterable[Path], target: Path) -> None:
    """Copy `files`, which lie below `source`, in place of whatever is in their way."""
    target.mkdir(exist_ok=True)
    for path in files:
        place = target
        for part in path.relative_to(source).parent.parts:
            place /= part
            if place.is_symlink() or not place.is_dir():
                remove(place)
                place.mkdir()
        place /= path.name
        remove(place)
        shutil.copy2(path, place, follow_symlinks=False)
        _open_up(place)


def copy_tree(source: Path, target: Path) -> None:
    """Copy what `walk` finds to a new folder, with its modes and the times of its files."""
    target.mkdir()
    for name, status in walk(source):
        old, new = f"{source}/{name}", f"{target}/{name}"
        if stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink(old), new)
            continue
        if stat.S_ISDIR(status.st_mode):
            os.mkdir(new)
        else:
            shutil.copyfile(old, new)
            os.utime(new, ns=(status.st_mtime_ns, status.st_mtime_ns))
        os.chmod(new, stat.S_IMODE(status.st_mode))


def remove(path: Path) -> None:
    """Remove a file, a link or a folder of any depth, if it is there."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    waiting = [str(_open_up(path))]
    while waiting:
        folder, depth = waiting[-1], len(waiting)
        for name in os.listdir(folder):
            child = f"{folder}/{name}"
            if not stat.S_ISDIR((status := os.lstat(child)).st_mode):
                os.unlink(child)
                continue
            _with_mode(child, status, stat.S_IRWXU)
            if len(os.fsencode(child)) > _LONGEST_PATH:  # Moved to the top, its content can be named again.
                os.rename(child, child := f"{path}/{secrets.token_hex(8)}")
            waiting.append(child)
        if len(waiting) == depth:
            os.rmdir(waiting.pop())


def _with_mode(path: str, status: os.stat_result, wanted: int) -> os.stat_result:
    if status.st_mode & wanted == wanted:
        return status
    os.chmod(path, status.st_mode | wanted)
    return os.lstat(path)


def restore(original: Path, tree: Path, patterns: Sequence[str]) -> list[str]:
    """Returns the paths that were not as in the original."""
    settings = [name for name in _SHARED_SETTINGS if _for_pytest(original / name) != _for_pytest(tree / name)]

    def protected(root: Path) -> dict[PurePath, str]:
        inside = {path: path.relative_to(root) for path in entries(root)}
        wanted = [*patterns, *(_DEEPER_TESTS if "test*" in patterns else []), *_RUNNER_FILES, *settings]
        return {name: file_hash(_open_up(path)) for path, name in inside.items() if matches(name, wanted)}

    before, now = protected(original), protected(tree)
    changed = sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))
    for name in changed:
        if name in now:
            (tree / name).unlink()
    copy_files(original, (original / name for name in changed if name in before), tree)
    return [str(name) for name in changed]


def matches(path: PurePath, patterns: Iterable[str]) -> bool:
    """From the repo's root. A folder covers its content, and `**/` stands for any folders, or none."""
    names = [str(name) for name in (path, *path.parents[:-1])]
    tidied = [pattern.removeprefix("./").strip("/") for pattern in patterns]
    return any(
        fnmatchcase(name, form)
        for pattern in tidied
        for form in (pattern, pattern.replace("**/", ""))
        for name in names
    )


def _for_pytest(settings: Path) -> list[str]:
    """The lines of a settings file that speak to pytest. The others may be part of an honest change."""
    if settings.is_symlink():
        return [str(settings.readlink())]
    if not settings.is_file():
        return []
    lines, inside = [], False
    for line in settings.read_text(errors="replace").splitlines():
        if line.lstrip().startswith("["):
            inside = "pytest" in line
        if (inside or "addopts" in line) and line.strip():
            lines.append(line)
    return lines


def _open_up(path: Path) -> Path:
    mode = path.lstat().st_mode
    wanted = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR | stat.S_IWUSR
    if not stat.S_ISLNK(mode) and mode & wanted != wanted:
        path.chmod(mode | wanted)
    return path
