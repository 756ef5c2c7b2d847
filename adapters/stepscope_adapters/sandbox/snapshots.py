"""This module stores all that differs between a workspace and its repo, so that it can be made again.

A snapshot is the SHA-256 of the rest on one line, a `_Header` as JSON on the next, and then the content of
each file in turn. Nothing is compressed, so that the store can find keys in it.
"""

import json
import os
import re
import stat
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from stepscope.data import sha256
from stepscope.errors import Fault
from stepscope.suite.files import file_hash
from stepscope_adapters.sandbox.trees import Tree
from stepscope_adapters.system import safe_trees

MAX_BYTES = 64 * 2**20
MAX_ENTRIES = 200_000

_LOOSE_OBJECT = re.compile(r"(^|/)objects/[0-9a-f]{2}/[0-9a-f]{38,62}$")
# These change without any change to the history.
_NOT_HISTORY = (".git/index", ".git/info/exclude")


@dataclass
class _Entry:
    name: str
    kind: Literal["removed", "folder", "link", "hard link", "pipe", "file", "object", "touched"]
    """An `object` is one of git's, inflated. A `touched` file has only a new mode or time."""
    mode: int = 0
    time: int = 0
    size: int = 0
    was: str | None = None
    """The hash of the repo's file that it replaces."""


@dataclass
class _Header:
    commit: str
    """The one commit of the untouched workspace."""
    excluded: str
    """The ignore patterns of what is no part of the agent's change."""
    entries: list[_Entry] | None
    """None for a change that is too large."""


class _TooLarge(Exception):
    pass


def take(tree: Tree, excluded: str) -> bytes:
    entries: list[_Entry] | None
    try:
        entries, contents = _changes(tree, MAX_BYTES)
    except _TooLarge:
        entries, contents = None, []
    return _packed(tree.original.path, excluded, entries, contents)


def take_within(
    room: int, tree: Tree, excluded: str, left_out: tuple[str, ...] = (), copied_ns: int = 0
) -> bytes | None:
    """As `take`, without the paths that start with `left_out`. None if the change is larger than `room`.

    A file that has not been touched since the tree was copied, at `copied_ns`, is not read.
    """
    try:
        return _packed(tree.original.path, excluded, *_changes(tree, room, left_out, copied_ns))
    except _TooLarge:
        return None


def _packed(original: Path, excluded: str, entries: list[_Entry] | None, contents: list[bytes]) -> bytes:
    header = json.dumps(asdict(_Header(_commit(original), excluded, entries)), separators=(",", ":"))
    body = b"".join([header.encode(), b"\n", *contents])
    return b"\n".join([sha256(body).encode(), body])


def apply(snapshot: bytes, tree: Path) -> str:
    """Change an untouched workspace into the stored one, and return its `excluded`. Raises `Fault`."""
    digest, _, body = snapshot.partition(b"\n")
    if digest != sha256(body).encode():
        raise Fault("a secret was removed from the stored workspace, so it is not as the agent left it")
    offset = body.index(b"\n") + 1
    header = json.loads(body[:offset])
    if header["entries"] is None:
        raise Fault(f"its change was not stored: it is over {MAX_BYTES >> 20} MB or {MAX_ENTRIES:,} files")
    entries = [_Entry(**entry) for entry in header["entries"]]
    same_history = header["commit"] == _commit(tree)
    before = dict(safe_trees.walk(tree))
    if not same_history:
        _refuse_conflicts(entries, tree, before)
    folders = {"", *(name for name, status in before.items() if stat.S_ISDIR(status.st_mode))}
    filled = []
    for entry in entries:
        content, offset = body[offset : offset + entry.size], offset + entry.size
        parent, _, last = entry.name.rpartition("/")
        # Only a real folder is written to, so that neither a link nor `..` leads out of the workspace.
        if parent not in folders or last in ("", ".", "..") or entry.name.startswith("/"):
            if entry.kind in ("removed", "touched"):
                continue
            raise Fault(f"the repo no longer has the folder of {_shown(entry.name)}, which the agent wrote")
        if entry.name in folders and entry.kind not in ("folder", "touched"):
            folders = {name for name in folders if not f"{name}/".startswith(f"{entry.name}/")}
        if entry.kind == "hard link":
            _link(tree, os.fsdecode(content), entry.name, folders)
        elif same_history or entry.name != ".git/index":
            _make(entry, tree / entry.name, content)
        if entry.kind == "folder":
            folders.add(entry.name)
            filled.append(entry)
    for entry in reversed(filled):  # Only now, since a folder may be read-only.
        if entry.name in folders:
            (tree / entry.name).chmod(entry.mode)
    return str(header["excluded"])


def _changes(
    changed: Tree, room: int, left_out: tuple[str, ...] = (), copied_ns: int = 0
) -> tuple[list[_Entry], list[bytes]]:
    original, tree, removed, entries, contents = changed.original.path, changed.path, [], [], []
    first_names: dict[int, str] = {}
    for name, now, then in changed.changes():
        if now is None:
            removed.append(_Entry(name, "removed"))
        if now is None or name.startswith(left_out):
            continue
        alike = then is not None and then.st_mode == now.st_mode
        entry, content = _Entry(name, "folder", stat.S_IMODE(now.st_mode)), b""
        if stat.S_ISDIR(now.st_mode):
            if alike:
                continue
        else:
            is_link = stat.S_ISLNK(now.st_mode)
            if safe_trees.is_pipe(now):
                entry.kind, entry.mode = "pipe", now.st_mode
            elif safe_trees.is_hard_link(now) and first_names.setdefault(now.st_ino, name) != name:
                entry.kind, content = "hard link", os.fsencode(first_names[now.st_ino])
            elif then and alike and now.st_ctime_ns < copied_ns and now.st_mtime_ns == then.st_mtime_ns:
                continue
            elif then and changed.has_same_content(name, now, then):
                if alike and (is_link or _in_git(name) or then.st_mtime_ns == now.st_mtime_ns):
                    continue
                entry.kind, entry.time = "touched", now.st_mtime_ns
            elif is_link:
                entry.kind, content = "link", os.fsencode((tree / name).readlink())
            else:
                entry.kind, content = _content(tree / name, room)
                entry.time = now.st_mtime_ns
            if then and entry.kind != "touched" and not stat.S_ISDIR(then.st_mode):
                entry.was = file_hash(original / name)
        entry.size, room = len(content), room - len(content) - len(name)
        entries.append(entry)
        contents.append(content)
        if room < 0 or len(entries) > MAX_ENTRIES:
            raise _TooLarge
    return [*removed, *entries], contents


def _content(path: Path, room: int) -> tuple[Literal["file", "object"], bytes]:
    if path.stat().st_size > room:
        raise _TooLarge
    content = path.read_bytes()
    if _LOOSE_OBJECT.search(str(path)):
        with suppress(zlib.error):
            inflater = zlib.decompressobj()
            inflated = inflater.decompress(content, room + 1)
            if len(inflated) > room or (inflater.eof and not inflater.unused_data):
                return "object", inflated
    return "file", content


def _refuse_conflicts(entries: list[_Entry], tree: Path, before: dict[str, os.stat_result]) -> None:
    """In a repo that has changed, the agent's work still stands where it touched none of that change."""
    for entry in entries:
        if entry.kind in ("removed", "touched", "folder") or entry.name in _NOT_HISTORY:
            continue
        if _in_git(entry.name):
            raise Fault(
                "the repo has changed since the run, and the agent's git history builds on the old one"
            )
        status = before.get(entry.name)
        now = file_hash(tree / entry.name) if status and not stat.S_ISDIR(status.st_mode) else None
        if now != entry.was:
            raise Fault(
                f"{_shown(entry.name)} has changed in the repo since the run, and the agent wrote it too"
            )


def _make(entry: _Entry, path: Path, content: bytes) -> None:
    if entry.kind == "touched":
        if path.is_symlink() or not path.is_file():
            return
    elif entry.kind != "folder" or path.is_symlink() or not path.is_dir():
        safe_trees.remove(path)
    match entry.kind:
        case "removed":
            return
        case "link":
            path.symlink_to(os.fsdecode(content))
            return
        case "folder":
            path.mkdir(exist_ok=True)
            return
        case "pipe":
            if stat.S_ISFIFO(entry.mode) or stat.S_ISSOCK(entry.mode):
                safe_trees.make_pipe(path, entry.mode)
            return
        case "file" | "object":
            path.write_bytes(zlib.compress(content, 1) if entry.kind == "object" else content)
    path.chmod(entry.mode)
    os.utime(path, ns=(entry.time, entry.time))


def _link(tree: Path, first: str, name: str, folders: set[str]) -> None:
    source = tree / first
    is_inside = not first.startswith("/") and first.rpartition("/")[0] in folders
    if not is_inside or source.is_symlink() or not source.is_file():
        raise Fault(f"the repo no longer has {_shown(first)}, to which the agent made a hard link")
    safe_trees.remove(tree / name)
    (tree / name).hardlink_to(source)


def _commit(tree: Path) -> str:
    """A scratch folder has none."""
    head = tree / ".git/refs/heads/main"
    return head.read_text().strip() if head.exists() else ""


def _in_git(name: str) -> bool:
    return name.startswith(".git/")


def _shown(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
