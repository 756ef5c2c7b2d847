"""This module stands in for a browser: it shows screens made of lines through a window, as `Page`s."""

from collections import Counter
from dataclasses import dataclass, field

from stepscope.kinds.browser.page import Element, OffScreen, Operation, Page

LINE_PIXELS = 50


@dataclass(eq=False)
class Node:
    role: str
    """An element's role, or "text"."""
    label: str
    context: str | None = None
    input_type: str | None = None
    value: str | None = None
    checked: bool | None = None
    selected: bool | None = None
    expanded: bool | None = None
    options: list[str] | None = None

    @property
    def operation(self) -> Operation:
        if self.role in ("textbox", "searchbox", "spinbutton", "slider") or self.input_type:
            return Operation.TYPE_TEXT
        return Operation.SELECT if self.options else Operation.CLICK


Line = list[Node]


@dataclass(eq=False)
class TextScreen:
    path: str
    title: str
    lines: list[Line] = field(default_factory=list)

    def line_of(self, node: Node) -> int | None:
        return next((number for number, line in enumerate(self.lines) if node in line), None)


@dataclass
class Viewport:
    screen: TextScreen
    height: int
    sticky: bool
    """Whether the first line stays in view."""
    stacked: bool = False
    """Whether each part of a line reads as a line of its own, as in a flexible layout."""
    top: int = 0
    focused: Node | None = None
    trail: list[tuple[TextScreen, int]] = field(default_factory=list)

    def go(self, screen: TextScreen) -> None:
        self.trail.append((self.screen, self.top))
        self.screen, self.top, self.focused = screen, 0, None

    def back(self) -> None:
        (self.screen, self.top), self.focused = self.trail.pop(), None

    def scroll(self, direction: int) -> None:
        lowest = max(0, len(self.screen.lines) - self.height)
        self.top = min(max(0, self.top + direction * (self.height - 2)), lowest)

    @property
    def at_bottom(self) -> bool:
        return self.top + self.height >= len(self.screen.lines)

    def _in_view(self) -> list[Line]:
        lines = self.screen.lines
        return (lines[:1] if self.sticky and self.top else []) + lines[self.top : self.top + self.height]

    def nodes(self) -> list[Node]:
        """What is in view, in the order of the page's elements."""
        return _elements(self._in_view())

    def _text(self, line: Line) -> str:
        shown = (node.label for node in line if node.role != "searchbox" and node.label)
        return ("\n" if self.stacked else " ").join(shown)

    def page(self) -> Page:
        nodes, lines = self.nodes(), self.screen.lines
        repeats = Counter(node.label for node in _elements(lines))
        elements = [
            Element(
                **{**vars(node), "context": node.context if repeats[node.label] > 1 else None},
                index=index,
                operations=[node.operation],
            )
            for index, node in enumerate(nodes, 1)
        ]
        return Page(
            url=f"http://site.example{self.screen.path}",
            title=self.screen.title,
            text="\n".join(self._text(line) for line in self._in_view() if line),
            elements=elements,
            above=_off_screen(lines[: self.top]),
            below=_off_screen(lines[self.top + self.height :]),
            focused=nodes.index(self.focused) + 1 if self.focused in nodes else None,
            can_go_back=bool(self.trail),
        )


def _elements(lines: list[Line]) -> list[Node]:
    return [node for line in lines for node in line if node.role != "text"]


def _off_screen(lines: list[Line]) -> OffScreen:
    return OffScreen(pixels=len(lines) * LINE_PIXELS, elements=len(_elements(lines)))
