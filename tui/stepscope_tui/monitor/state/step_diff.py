"""Works out what one step changed, from the workspace's whole diff before and after it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby

HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@ ?(.*)")

_FILE = re.compile(r"^(?=diff --git )", re.MULTILINE)
_CONTEXT = 2
_MAX_TO_MATCH = 2000
"""Matching takes quadratic time, so more changed lines than this show as one replaced block."""


@dataclass
class _FileChange:
    """One file's part of a diff. Its lines are numbered as in the repo, before any change."""

    old_name: str = ""
    new_name: str = ""
    base: dict[int, str] = field(default_factory=dict)
    removed: set[int] = field(default_factory=set)
    inserted: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By the line that they stand before."""

    def lines(self, base: dict[int, str], places: list[int]) -> list[str]:
        """Return the changed file over a stretch of line numbers."""
        lines: list[str] = []
        for place in places:
            lines += self.inserted.get(place, ())
            if place in base and place not in self.removed:
                lines.append(base[place])
        return lines


def between(before: str, after: str) -> str:
    """Return the diff that leads from one state to the next. Both are diffs against the same repo."""
    if not before or (not after.startswith("diff --git") and after):
        return after
    old, new = ({part.partition("\n")[0]: part for part in _FILE.split(it) if part} for it in (before, after))
    changed = (title for title in new | old if old.get(title) != new.get(title))
    return "".join(
        f"{line}\n" for title in changed for line in _of_file(title, old.get(title, ""), new.get(title, ""))
    )


def of_tool_call(path: str, arguments: str) -> str:
    """Return the edit that another agent's tool was asked for, as a diff whose line numbers mean nothing."""
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError):
        return ""
    if not isinstance(given, dict):
        return ""
    lines: list[str] = []
    for edit in given["edits"] if isinstance(given.get("edits"), list) else [given]:
        old = _text(edit, "old_string", "old_str")
        lines += _hunks(old, _text(edit, "new_string", "new_str", "content", "file_text"), 1, 1)
    path = (_text(given, "file_path", "path") or path.splitlines() or [""])[0]
    return "\n".join([f"--- a/{path}", f"+++ b/{path}", *lines]) if lines else ""


def _text(given: object, *keys: str) -> list[str]:
    values = (given.get(key) for key in keys) if isinstance(given, dict) else ()
    return next((value.splitlines() for value in values if isinstance(value, str)), [])


def _of_file(title: str, before: str, after: str) -> Iterator[str]:
    if not before:
        yield after.removesuffix("\n")
        return
    old, new = _parsed(before), _parsed(after)
    yield title
    if not (old.new_name or new.new_name):  # such as a binary file
        yield "changed again" if after else "changed back"
        return
    yield f"--- {old.new_name or new.old_name}"
    yield f"+++ {new.new_name or old.old_name}"
    base, old_shift, new_shift = old.base | new.base, 0, 0
    places = sorted({*base, *old.inserted, *new.inserted})
    # Neither diff touches the lines that it does not show, so each known stretch is compared by itself.
    for _, run in groupby(enumerate(places), lambda at: at[1] - at[0]):
        stretch = [place for _, place in run]
        was, now = old.lines(base, stretch), new.lines(base, stretch)
        yield from _hunks(was, now, stretch[0] + old_shift, stretch[0] + new_shift)
        known = sum(place in base for place in stretch)
        old_shift, new_shift = old_shift + len(was) - known, new_shift + len(now) - known


def _parsed(diff: str) -> _FileChange:
    change, at = _FileChange(), 0
    for line in diff.removesuffix("\n").split("\n"):
        if hunk := HUNK.match(line):
            at = int(hunk[1]) + (hunk[2] == "0")
        elif not at:
            change.old_name = line[4:] if line.startswith("--- ") else change.old_name
            change.new_name = line[4:] if line.startswith("+++ ") else change.new_name
        elif line.startswith("+"):
            change.inserted[at].append(line[1:])
        elif not line.startswith("\\"):
            change.base[at] = line[1:]
            change.removed.update([at] * line.startswith("-"))
            at += 1
    return change


def _hunks(old: list[str], new: list[str], old_first: int, new_first: int) -> Iterator[str]:
    head = max(0, _shared(old, new) - _CONTEXT)
    tail = max(0, _shared(old[head:][::-1], new[head:][::-1]) - 2 * _CONTEXT)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if old == new:
        return
    groups = (
        SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)
        if max(len(old), len(new)) <= _MAX_TO_MATCH
        else [[("replace", 0, len(old), 0, len(new))]]
    )
    for group in groups:
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = group[0], group[-1]
        yield (
            f"@@ -{old_first + head + old_from},{old_to - old_from}"
            f" +{new_first + head + new_from},{new_to - new_from} @@"
        )
        for operation, old_start, old_end, new_start, new_end in group:
            yield from ((" " if operation == "equal" else "-") + line for line in old[old_start:old_end])
            yield from (f"+{line}" for line in new[new_start:new_end] if operation != "equal")


def _shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(old), len(new)))
