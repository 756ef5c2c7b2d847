"""File operations on a tree that an agent may have booby-trapped: no link in it is ever followed."""

import os
import shutil
import stat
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


def entries(folder: Path) -> Iterator[Path]:
    """Files and links. Compiled Python is left out, so that only source is ever graded."""
    _open_up(folder)
    for path in sorted(folder.iterdir()):
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir() and path.name != "__pycache__":
            yield from entries(path)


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
    """An exact copy of a tree of our own, empty folders included."""
    for path in entries(source):
        _open_up(path)

    def left_out(folder: str, names: list[str]) -> list[str]:
        modes = {name: os.lstat(Path(folder, name)).st_mode for name in names}
        copyable = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
        return [name for name in names if name == "__pycache__" or stat.S_IFMT(modes[name]) not in copyable]

    shutil.copytree(source, target, symlinks=True, ignore=left_out)


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    _open_up(path)
    for child in path.iterdir():
        remove(child)
    path.rmdir()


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
