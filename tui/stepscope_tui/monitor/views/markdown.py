"""This module draws a model's Markdown. Each line stays a line, so nothing that it wrote is lost."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from rich.text import Text

from stepscope_tui.monitor.views.diff import highlighted
from stepscope_tui.monitor.views.rows import Row, made, wrap, wrap_styled

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([\w+#-]{0,20})[^`]*$")
_LEAD = re.compile(r"( *)(#{1,6} +|[-*+] +|\d{1,9}[.)] +|> ?)?")
_STYLES = {"strong": "bold", "em": "italic"}
_MAX_TO_PARSE = 4000


def markdown(clean: str, width: int, style: str = "") -> list[Row]:
    rows: list[Row] = []
    fence = language = ""
    for line in clean.strip("\n").split("\n"):
        if (mark := _FENCE.match(line[:200])) and mark[1].startswith(fence) and not (fence and mark[2]):
            fence, language = ("", "") if fence else (mark[1], mark[2])
        elif fence:
            rows += (partial(_code, piece, language) for piece in wrap(line, width - 2))
        else:
            rows += _prose(line, width, style)
    return rows


def flattened(clean_lines: list[str]) -> str:
    """Return Markdown on one line, without its marks."""
    return " ".join(made(row).plain.strip() for row in markdown("\n".join(clean_lines), _MAX_TO_PARSE))


def _code(piece: str, language: str) -> Text:
    return Text.assemble(("▏ ", "faint"), highlighted(piece, language))


def _prose(line: str, width: int, style: str) -> Iterator[Text]:
    start = _LEAD.match(line)
    assert start
    indent, mark = start[1][: width // 3], (start[2] or "").strip()
    content = _inline(line[start.end() :])
    content.stylize_before(style)
    if mark.startswith("#"):
        content.stylize("link.bold")
        mark = ""
    sign = "•" if mark in ("-", "*", "+") else "▏" if mark == ">" else mark
    lead = f"{indent}{sign} " if sign else indent
    for row, part in enumerate(wrap_styled(content, width - len(lead))):
        yield Text.assemble((" " * len(lead) if row and mark != ">" else lead, "muted"), part)


def _inline(line: str) -> Text:
    if len(line) > _MAX_TO_PARSE or not ("*" in line or "`" in line):
        return Text(line)
    content, styles = Text(), list[str]()
    for token in _parser().parseInline(line)[0].children or []:
        name, _, side = token.type.partition("_")
        if token.markup.startswith("_"):  # an agent's `__init__.py` is a name, and not bold
            content.append(token.markup, " ".join(styles))
        elif name in _STYLES:
            styles[:] = [*styles, _STYLES[name]] if side == "open" else styles[:-1]
        else:
            content.append(token.content, "warn" if name == "code" else " ".join(styles))
    return content


@cache
def _parser() -> "MarkdownIt":
    """It reads no entities or HTML, which could bring back a character that cleaning has removed."""
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["emphasis", "backticks"])
