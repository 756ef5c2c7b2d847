"""This module turns files into a command that writes them, since the sandbox cannot see where they are."""

import base64
import os
import posixpath
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from stepscope.suite.files import task_files

_END = "END_OF_FILE"


def copy_command(sources: Mapping[str, Path]) -> str:
    """`sources` has the file or folder for each place. The command needs only a POSIX shell's tools."""
    return "\n".join(line for place, source in sources.items() for line in _lines(place, source))


def _lines(place: str, source: Path) -> Iterator[str]:
    for path in task_files(source) if source.is_dir() else [source]:
        target = posixpath.normpath(posixpath.join(place, path.relative_to(source)))
        name = shlex.quote(f"./{target}" if target.startswith("-") else target)
        if folder := posixpath.dirname(target):
            yield f"mkdir -p -- {shlex.quote(folder)}"
        if path.is_symlink():
            yield f"ln -sf -- {shlex.quote(str(path.readlink()))} {name}"
            continue
        content = path.read_bytes()
        text = content.decode(errors="replace")
        if text.endswith("\n") and not any(unsafe in text for unsafe in ("\ufffd", "\0", _END)):
            yield f"cat > {name} <<'{_END}'\n{text}{_END}"
        else:
            yield f"base64 -d > {name} <<'{_END}'\n{base64.encodebytes(content).decode()}{_END}"
        if os.access(path, os.X_OK):
            yield f"chmod +x {name}"
