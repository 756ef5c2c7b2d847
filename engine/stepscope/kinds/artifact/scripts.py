"""Finds the JavaScript that a browser would run in an HTML file.

The standard parser reads the markup: tree-sitter's HTML grammar loses the scripts after a bare `<` in text.
"""

from dataclasses import dataclass
from html.parser import HTMLParser

_JAVASCRIPT = {"", "module"} | {
    f"{family}/{prefix}{name}"
    for family in ("text", "application")
    for prefix in ("", "x-")
    for name in ("javascript", "ecmascript")
}
# What these hold looks like markup, but is text or is never run.
_INERT = {"template", "noscript", "textarea", "title", "xmp", "noembed", "noframes", "iframe"}


@dataclass(frozen=True)
class PageScript:
    """`PageScript` is the code of one script, and the line of the HTML file on which it starts."""

    code: str
    line: int
    """Lines count from 1."""


def scripts_in(page: bytes) -> list[PageScript]:
    """Script elements and event handlers, in the file's order."""
    finder = _Finder()
    finder.feed(page.decode(errors="replace"))
    return finder.scripts


class _Finder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.scripts: list[PageScript] = []
        self._inert: list[str] = []
        self._in_script = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if not self._inert:
            handlers = [value for name, value in attrs if value and name.startswith("on")]
            self.scripts += [PageScript(code, self.getpos()[0]) for code in handlers]
            self._in_script = tag == "script" and _is_run(dict(attrs))
        if tag in _INERT:
            self._inert.append(tag)

    def handle_endtag(self, tag: str) -> None:
        self._in_script = False
        if self._inert[-1:] == [tag]:
            self._inert.pop()

    def handle_data(self, data: str) -> None:
        if self._in_script:
            self.scripts.append(PageScript(data, self.getpos()[0]))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Browsers read `<![` as the start of a comment, where the standard parser may raise."""
        return self.parse_bogus_comment(i)


def _is_run(attributes: dict[str, str | None]) -> bool:
    kind = (attributes.get("type") or "").strip().lower()
    return kind in _JAVASCRIPT and not attributes.keys() & {"src", "nomodule"}
