"""This module draws diffs, and the Diff tab."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import PurePosixPath

from rich.syntax import Syntax
from rich.text import Text

from stepscope_tui import text
from stepscope_tui.monitor.state.step_diff import HUNK
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views.rows import Row, Rows, cell, heading, message, spread, wrap

_SIGNS = {"+": ("good.bold", "added"), "-": ("bad.bold", "removed"), " ": ("", "")}
_GUTTER = 7
_MAX_TO_HIGHLIGHT = 500


def diff_tab(step_view: StepView, width: int, height: int) -> Rows:
    """Draw the step's own change, and under it the whole change so far."""
    step = step_view.step
    whole = step_view.content(step.diff) if step and step.diff else ""
    own = step_view.own_diff(step) if step else ""
    sections = [("ASKED FOR", step_view.asked_edit(ran)) for ran in (step.ran if step else [])]
    if step_view.view.imported:
        sections.append(("WHOLE CHANGE", whole))
    else:
        sections += [("THIS STEP", own), ("SO FAR", whole if whole != own else "")]
    rows: list[Row] = []
    for title, diff in sections:
        if diff:
            drawn, total = diff_rows(step_view.block(diff), width, numbered=title != "ASKED FOR")
            rows += [Text(), Text.assemble(heading(title, width - total.cell_len - 1), " ", total), *drawn]
    if rows:
        return Rows.of(rows[1:])
    title = "The file has no diff for this step" if step_view.view.imported else "Nothing has changed yet"
    return message(width, height, title, "Output shows what the agent is doing.")


def diff_rows(diff: str, width: int, *, numbered: bool = True) -> tuple[list[Row], Text]:
    """Draw a diff that is already clean, and its totals."""
    rows: list[Row] = []
    files = added = removed = old = new = old_left = new_left = 0
    path, is_title = "", False
    for line in diff.split("\n"):
        sign = line[:1] or " "
        at_title, is_title = is_title, False
        # Counting a hunk's lines tells a removed `-- comment` from the next file's `--- name`.
        if sign in _SIGNS and (old_left > 0 or new_left > 0):
            number = "" if not numbered else str(old if sign == "-" else new)
            rows += _folded(path, sign, number, line[1:], width)
            old, old_left = old + (sign != "+"), old_left - (sign != "+")
            new, new_left = new + (sign != "-"), new_left - (sign != "-")
            added, removed = added + (sign == "+"), removed + (sign == "-")
        elif hunk := HUNK.match(line):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups()[:4])
            if new > 1 and (hunk[5] or not at_title):
                rows.append(Text.assemble(("   ⋯   ", "muted"), cell(hunk[5], width - _GUTTER, "muted")))
        elif line.startswith("--- "):
            path = line[4:].removeprefix("a/")
        elif line.startswith("+++ "):
            now = line[4:].removeprefix("b/")
            note = "new " if path == "/dev/null" else "deleted " if now == "/dev/null" else ""
            path, files = path if now == "/dev/null" else now, files + 1
            title = spread(Text(f" {path}", "text.bold"), Text(note, "muted"), width)
            title.stylize_before("selected")
            is_title = True
            rows.append(title)
        elif not line.startswith(("diff --git", "index ", "new file mode", "deleted file mode")):
            rows += [Text(piece, "muted") for piece in wrap(line, width)]
    total = Text.assemble(
        text.counted(files, "file"),
        " changed  ",
        (f"+{added}", "good.bold"),
        " ",
        (f"−{removed}", "bad.bold"),
    )
    return rows, total


def _folded(path: str, sign: str, number: str, code: str, width: int) -> Iterator[Row]:
    """A long line goes on under its own indentation."""
    start = min(len(code) - len(code.lstrip(" ")), width // 3)
    indent = " " * start
    for part, piece in enumerate(wrap(code[start:], width - _GUTTER - start)):
        start = code.index(piece, start)
        gutter = Text.assemble(
            (f"{'↪' if part else number:>4} ", "muted"), (f"{sign} ", _SIGNS[sign][0]), indent
        )
        yield partial(_code, path, sign, gutter, code, slice(start, start + len(piece)), width)
        start += len(piece)


def _code(path: str, sign: str, gutter: Text, code: str, span: slice, width: int) -> Text:
    short = len(code) <= _MAX_TO_HIGHLIGHT
    piece = highlighted(code, PurePosixPath(path).suffix[1:])[span] if short else Text(code[span])
    row = cell(gutter + piece, width)
    row.stylize(_SIGNS[sign][1])
    return row


def highlighted(line: str, ending: str) -> Text:
    return Text.assemble(_highlighter(ending).highlight(line))[: len(line)]


@cache
def _highlighter(ending: str) -> Syntax:
    # Looking a lexer up is slow, and Syntax would do it for every line.
    return Syntax("", Syntax("", ending or "text").lexer or "text", theme="ansi_dark")
