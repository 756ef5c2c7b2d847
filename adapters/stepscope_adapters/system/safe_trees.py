"""This module walks, copies and removes trees that an agent has written, and never follows a link in them."""

# A `Path` takes time for each of its parts, which adds up in a deep tree.
# ruff: noqa: PTH101, PTH102, PTH104, PTH106, PTH108, PTH115, PTH119, PTH208, PTH211

import fcntl
import io
import os
import secrets
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# The system opens no path beyond 4,096 bytes, or 1,024 on macOS, and the workspace's own place takes some.
_MAX_PATH = 3500 if sys.platform == "linux" else 700
_BLOCK_BYTES = 4096
_PIECE_BYTES = 2**16
_FICLONE = 0x40049409
_MAX_LINKS = 40


def walk(
    folder: Path, *, pipes: bool = False, only: Callable[[str], bool] | None = None
) -> Iterator[tuple[str, os.stat_result]]:
    """The folders, files and links below `folder` by relative path, each folder before its content.

    Each is readable until the walk ends, and then gets its mode back. With `pipes`, pipes and sockets are
    visited too. Compiled Python is left out, so that only source is ever graded. So is a name that `only`
    refuses, with all below it.
    """
    open_up(folder)
    # A stack and not recursion, since folders can be nested deeper than Python's calls.
    waiting = sorted(os.listdir(folder), reverse=True)
    with ExitStack() as modes:
        while waiting:
            name = waiting.pop()
            if (only and not only(name)) or len(os.fsencode(name)) > _MAX_PATH:
                continue
            path = f"{folder}/{name}"
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode) and os.path.basename(name) != "__pycache__":
                _allow(modes, path, status, stat.S_IRUSR | stat.S_IXUSR)
                yield name, status
                waiting += (f"{name}/{child}" for child in sorted(os.listdir(path), reverse=True))
            elif stat.S_ISREG(status.st_mode):
                _allow(modes, path, status, stat.S_IRUSR)
                yield name, status
            elif stat.S_ISLNK(status.st_mode) or (pipes and is_pipe(status)):
                yield name, status


def is_pipe(status: os.stat_result) -> bool:
    """A pipe or a socket. Neither has content, and opening one may wait for ever."""
    return stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)


def is_hard_link(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_nlink > 1


def make_pipe(path: str | Path, mode: int) -> None:
    """Only Linux can make a socket's file without binding it."""
    if stat.S_ISFIFO(mode) or sys.platform == "linux":
        os.mknod(path, mode)
        os.chmod(path, stat.S_IMODE(mode))


@contextmanager
def writable(root: Path, names: Iterable[str]) -> Iterator[None]:
    """The owner may write in the folders that lead to `names` within the block, and read them after it."""
    with ExitStack() as modes:
        for name in names:
            path = str(root)
            for part in name.split("/")[:-1]:
                path = f"{path}/{part}"
                if not (os.path.lexists(path) and stat.S_ISDIR((status := os.lstat(path)).st_mode)):
                    break
                os.chmod(path, status.st_mode | stat.S_IRUSR | stat.S_IXUSR)
                _allow(modes, path, os.lstat(path), stat.S_IWUSR)
        yield


def _allow(modes: ExitStack, path: str, status: os.stat_result, wanted: int) -> None:
    """Give the owner the `wanted` rights until `modes` is closed."""

    def put_back() -> None:
        with suppress(OSError):
            now = os.lstat(path)
            if (now.st_ino, now.st_mode) == (status.st_ino, status.st_mode | wanted):
                os.chmod(path, stat.S_IMODE(status.st_mode))

    if status.st_mode & wanted != wanted:
        os.chmod(path, status.st_mode | wanted)
        modes.callback(put_back)


def extent(entries: Iterable[os.stat_result]) -> int:
    """Roughly the bytes that these take on a disk."""
    return sum(-(-status.st_size // _BLOCK_BYTES) * _BLOCK_BYTES for status in entries)


def resolve(root: Path, name: str, *, as_root: bool = False) -> str | None:
    """The path below `root`, with no link in it, that `name` leads to. None if it leads out, or in a circle.

    With `as_root` nothing leads out, as for a program whose root folder it is.
    """
    done: list[str] = []
    waiting, links = name.split("/")[::-1], 0
    if name.startswith("/") and not as_root:
        return None
    while waiting:
        if (part := waiting.pop()) == "..":
            if not (done or as_root):
                return None
            del done[-1:]
        elif part not in ("", "."):
            try:
                target = os.readlink("/".join([str(root), *done, part]))
            except (OSError, ValueError):
                done.append(part)
                continue
            if (links := links + 1) > _MAX_LINKS or (target.startswith("/") and not as_root):
                return None
            done = [] if target.startswith("/") else done
            waiting += target.split("/")[::-1]
    return "/".join(done)


def make_within(root: Path, place: Path, *, folder: bool = True) -> Path:
    """Make sure of a folder or a file at `place` in a root file system, in place of whatever is in its way.

    That includes links, so the place, which is returned, is safe to mount on.
    """
    parts = place.relative_to("/").parts
    for depth in range(1, len(parts) + 1):
        path, is_folder = root.joinpath(*parts[:depth]), folder or depth < len(parts)
        open_up(path.parent)
        if path.is_symlink() or not (path.is_dir() if is_folder else path.is_file()):
            remove(path)
            (path.mkdir if is_folder else path.touch)()
    return place


def normalise(folder: Path) -> None:
    """Let the owner read and change everything in it, and let no file lend the owner's rights."""
    waiting = [str(open_up(folder))]
    while waiting:
        for entry in list(os.scandir(waiting.pop())):
            mode = entry.stat(follow_symlinks=False).st_mode
            if stat.S_ISDIR(mode):
                waiting.append(entry.path)
            elif not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
                os.unlink(entry.path)
                continue
            rights = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR | stat.S_IWUSR
            wanted = (mode | rights) & ~(stat.S_ISUID | stat.S_ISGID)
            if wanted != mode and not stat.S_ISLNK(mode):
                os.chmod(entry.path, stat.S_IMODE(wanted))


def copy_files(source: Path, names: Iterable[str], target: Path) -> None:
    """Copy files and empty folders, by their path from `source`, in place of whatever is in their way."""
    target.mkdir(exist_ok=True)
    made: set[str] = set()
    for name in names:
        if (parent := name.rpartition("/")[0]) and parent not in made:
            for place in (target / folder for folder in (*reversed(Path(parent).parents[:-1]), Path(parent))):
                if place.is_symlink() or not place.is_dir():
                    remove(place)
                    place.mkdir()
            made.add(parent)
        old, new = f"{source}/{name}", f"{target}/{name}"
        status = os.lstat(old)
        if os.path.lexists(new):
            remove(Path(new))
        if stat.S_ISDIR(status.st_mode):
            os.mkdir(new)
        else:
            _copy(old, new, status, stat.S_IRUSR | stat.S_IWUSR)


def copy_tree(source: Path, target: Path) -> None:
    """Copy what `walk` finds to a new folder, with its modes, hard links, pipes and the times of files."""
    target.mkdir()
    copy_entries(source, walk(source, pipes=True), target)


def copy_entries(source: Path, found: Iterable[tuple[str, os.stat_result | None]], target: Path) -> None:
    """Copy entries, each folder before its content, over those of `target`. One with no status is removed."""
    first_names: dict[int, str] = {}
    with ExitStack() as modes:
        for name, status in found:
            old, new = f"{source}/{name}", f"{target}/{name}"
            is_folder = status is not None and stat.S_ISDIR(status.st_mode)
            is_there = os.path.lexists(new)
            if is_there and not (is_folder and stat.S_ISDIR(os.lstat(new).st_mode)):
                remove(Path(new))
                is_there = False
            if status is None:
                continue
            if is_folder:
                if not is_there:
                    os.mkdir(new)
                if not is_there or os.lstat(new).st_mode != status.st_mode:
                    modes.callback(os.chmod, new, stat.S_IMODE(status.st_mode))  # Once it has been filled.
            elif is_pipe(status):
                make_pipe(new, status.st_mode)
            elif is_hard_link(status) and first_names.setdefault(status.st_ino, new) != new:
                os.link(first_names[status.st_ino], new)
            else:
                _copy(old, new, status)


def _copy(old: str, new: str, status: os.stat_result, also: int = 0) -> None:
    """A file or a link. `shutil` would take twice the system calls, which are most of a big repo's cost."""
    if stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(old), new)
        return
    with io.FileIO(old) as source, io.FileIO(new, "x") as target:
        if not (status.st_size > _BLOCK_BYTES and _reflinked(source, target)):
            while piece := source.read(_PIECE_BYTES):
                while piece:
                    piece = piece[target.write(piece) :]
        os.chmod(target.fileno(), stat.S_IMODE(status.st_mode) | also)
        os.utime(target.fileno(), ns=(status.st_mtime_ns, status.st_mtime_ns))


def _reflinked(source: io.FileIO, target: io.FileIO) -> bool:
    """Whether the two now share their blocks, as they can on Btrfs and XFS."""
    with suppress(OSError):
        return sys.platform == "linux" and fcntl.ioctl(target, _FICLONE, source.fileno()) == 0
    return False


def remove(path: Path) -> None:
    """Remove a file, a link or a folder of any depth, if it is there."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    waiting = [str(open_up(path))]
    while waiting:
        folder, depth = waiting[-1], len(waiting)
        for entry in list(os.scandir(folder)):
            child = entry.path
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(child)
                continue
            if os.lstat(child).st_mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(child, stat.S_IRWXU)
            if len(os.fsencode(child)) > _MAX_PATH:  # Moved to the top, its content can be named again.
                os.rename(child, child := f"{path}/{secrets.token_hex(8)}")
            waiting.append(child)
        if len(waiting) == depth:
            os.rmdir(waiting.pop())


def open_up(path: Path) -> Path:
    """Give the owner back the rights to it."""
    mode = path.lstat().st_mode
    wanted = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR | stat.S_IWUSR
    if not stat.S_ISLNK(mode) and mode & wanted != wanted:
        path.chmod(mode | wanted)
    return path
