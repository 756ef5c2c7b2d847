"""This module lets Textual's stock widgets show the rows that the views make."""

from collections.abc import Callable

from rich.segment import Segment
from rich.text import Text
from textual.css.styles import RulesMap
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual
from textual.widget import Widget
from textual.widgets import Static

from stepscope_tui.monitor import theme
from stepscope_tui.monitor.views.rows import Rows
from stepscope_tui.monitor.widgets.pane import Draw


class RowsVisual(Visual):
    """A visual calls its view when Textual draws it, and so always has the current width and theme.

    No text is ever parsed as markup.
    """

    def __init__(self, widget: Widget, draw: Draw, height: int | None = None) -> None:
        """With a `height`, the view is not called until its rows come into sight."""
        self._widget, self._draw, self._height = widget, draw, height

    def get_optimal_width(self, rules: RulesMap, container_width: int) -> int:
        return container_width

    def get_height(self, rules: RulesMap, width: int) -> int:
        return self._height or self._draw(max(width, 1), 0).length

    def render_strips(
        self, width: int, height: int | None, style: Style, options: RenderOptions
    ) -> list[Strip]:
        rows, console = self._draw(max(width, 1), height or 0), theme.console(self._widget.app.theme)
        # Rich leaves out a text's own style unless it is part of another.
        lines = (Text.assemble(rows.row(index)).render(console) for index in range(rows.length))
        return [Strip(Segment.apply_style(line, style.rich_style)).crop(0, width) for line in lines]


class TextBlock(Static):
    """This `Static` shows all the rows of a view. Text that changes many times a second takes a `Pane`."""

    ALLOW_SELECT = False

    def __init__(self, draw: Draw | None = None, *, id: str | None = None, classes: str = "") -> None:
        super().__init__(RowsVisual(self, draw) if draw else "", id=id, classes=classes)
        self.auto_links = False

    def show(self, draw: Draw) -> None:
        self.update(RowsVisual(self, draw))

    def show_line(self, draw: Callable[[int], Text]) -> None:
        self.update(RowsVisual(self, lambda width, _: Rows.of([draw(width)]), 1), layout=False)
