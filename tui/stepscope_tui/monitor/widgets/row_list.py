"""This module defines the list that the runs and the options of a picker are chosen from."""

from collections.abc import Callable
from functools import partial

from rich.text import Text
from textual.widgets import OptionList

from stepscope_tui.monitor.views.rows import Rows, cell
from stepscope_tui.monitor.widgets.text_block import RowsVisual

PAGE = 200
"""Textual does work for every row of a list or table, so a long one grows by this many as it is scrolled."""


class RowList(OptionList, can_focus=False):
    """This `OptionList` has one-line rows, each of which is made only when it comes into view."""

    def __init__(self, id: str) -> None:
        self._count = 0
        self._row: Callable[[int, int], Text] = lambda _index, _width: Text()
        super().__init__(id=id, compact=True)
        self.auto_links = False

    def show(self, count: int, row: Callable[[int, int], Text], selected: int) -> None:
        """`row` is given an index and the width. The scroll position holds while the selection does."""
        top, before = self.scroll_y, self.highlighted
        self._count, self._row = count, row
        self.clear_options()
        self._grow_past(int(top))
        self.select(selected)
        if selected == before:
            self.scroll_to(y=top, animate=False, immediate=True)

    def select(self, index: int) -> None:
        self._grow_past(index)
        self.highlighted = index

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._grow_past(int(new_value))

    def _grow_past(self, index: int) -> None:
        wanted = range(self.option_count, min(self._count, index + self.size.height + PAGE))
        self.add_options(RowsVisual(self, partial(self._draw, each), 1) for each in wanted)

    def _draw(self, index: int, width: int, _height: int) -> Rows:
        """The selected row has a mark as well as a colour."""
        mark = "▌" if index == self.highlighted else " "
        return Rows.of([Text.assemble((mark, "accent"), cell(self._row(index, width - 1), width - 1))])
