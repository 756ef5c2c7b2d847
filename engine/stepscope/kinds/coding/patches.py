"""Turns a patch file into a command that applies it, since the sandbox cannot see the file."""

import base64
import codecs
import re
from pathlib import Path

from stepscope.text_files import read_text

_END = "END_OF_PATCH"

# Git ends its own lines with LF, even in a patch of a CRLF file. An editor or a shell has converted this one.
_CONVERTED = re.compile(rb"^(?:diff --git|@@) [^\r\n]*\r", re.MULTILINE)


def apply_command(path: Path) -> str:
    """The patched files may have any encoding and line ends, so a patch is kept as bytes."""
    patch = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # PowerShell's `>` writes this.
        patch = read_text(path).replace("\n", "\r\n").encode()
    if not _CONVERTED.search(patch):
        return _git_apply(patch)
    # The conversion hides which line ends the patched files have, so both are tried.
    patch = re.sub(rb"\r+\n?", b"\n", patch).removesuffix(b"\n") + b"\n"
    with_crlf = re.sub(rb"(?m)^(?!--- |\+\+\+ )([-+ ].*)\n(?!\\)", rb"\1\r\n", patch)
    return f"{{ {_git_apply(patch)}\n}} 2>/dev/null || {_git_apply(with_crlf)}"


def _git_apply(patch: bytes) -> str:
    text = patch.decode(errors="replace").removesuffix("\n")
    if any(unsafe in text for unsafe in ("\ufffd", "\0", _END)):
        encoded = base64.encodebytes(patch.removesuffix(b"\n") + b"\n").decode()
        return f"base64 -d <<'{_END}' | git apply\n{encoded}{_END}"
    return f"git apply <<'{_END}'\n{text}\n{_END}"
