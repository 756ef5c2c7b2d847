"""Writes the edits that other tools record, each in its own way, as unified diffs."""

import re

from stepscope.data import Json
from stepscope_adapters.formats.fields import count, objects, table, words
from stepscope_adapters.json_access import string

_NO_FILE = "/dev/null"
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.*)\n", re.MULTILINE)


def of_claude_result(result: Json) -> str | None:
    path = string(result.get("filePath"))
    if path and result.get("type") == "create":
        return _file("add", path, _hunk(_signed("+", words(result.get("content")))))
    hunks = [
        _hunk(words(hunk.get("lines")).split("\n"), count(hunk.get("oldStart")), count(hunk.get("newStart")))
        for hunk in objects(result, "structuredPatch")
    ]
    return _file("update", path, "".join(hunks)) if path and hunks else None


def of_codex_changes(changes: Json) -> str | None:
    files = []
    for path in changes:
        change = table(changes, path)
        kind = words(change.get("type"))
        whole = _hunk(_signed("-" if kind == "delete" else "+", words(change.get("content"))))
        files.append(_file(kind, path, string(change.get("unified_diff")) or whole))
    return "".join(files) or None


def of_codex_patch(text: str) -> str | None:
    """A patch for Codex's `apply_patch` has no line numbers."""
    _, *parts = _PATCHED_FILE.split(text.partition("*** Begin Patch")[2].partition("*** End Patch")[0])
    files = []
    for kind, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        hunks = (
            [line for line in hunk.splitlines() if not line.startswith("***")]
            for hunk in re.split(r"^@@.*\n", body, flags=re.MULTILINE)
        )
        files.append(_file(kind.lower(), path, "".join(map(_hunk, hunks))))
    return "".join(files) or None


def _signed(sign: str, content: str) -> list[str]:
    return [sign + line for line in content.splitlines()]


def _hunk(lines: list[str], old_start: int | None = None, new_start: int | None = None) -> str:
    old, new = (sum(not line.startswith((sign, "\\")) for line in lines) for sign in "+-")
    header = f"@@ -{old_start or min(old, 1)},{old} +{new_start or min(new, 1)},{new} @@"
    return "\n".join([header, *lines, ""]) if lines else ""


def _file(kind: str, path: str, hunks: str) -> str:
    old, new = _NO_FILE if kind == "add" else f"a/{path}", _NO_FILE if kind == "delete" else f"b/{path}"
    return f"--- {old}\n+++ {new}\n{hunks}".removesuffix("\n") + "\n"
