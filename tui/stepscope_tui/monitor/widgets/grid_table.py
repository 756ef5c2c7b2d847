"""This module defines the table of the results grid."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import cast

from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.coordinate import Coordinate
from textual.message import Message
from textual.widget import Widget
from textual.widgets import DataTable

from stepscope_tui.monitor import theme
from stepscope_tui.monitor.state.grid import Grid
from stepscope_tui.monitor.views import grid as view
from stepscope_tui.monitor.widgets.row_list import PAGE


@dataclass(frozen=True)
class _LazyCell:
    """A lazy cell makes its text when it comes into view, from the grid as it is then."""

    table: Widget
    draw: Callable[[int], Text]

    def __rich_console__(self, _console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        yield from Text.assemble(self.draw(options.max_width)).render(theme.console(self.table.app.theme))


class GridTable(DataTable[_LazyCell], can_focus=False):
    """This `DataTable` has a fixed column of tasks, and then a column per contestant."""

    @dataclass
    class Clicked(Message):
        """The user has clicked the cell of a task and a contestant."""

        at: view.At

    def __init__(self, grid: Grid, at: view.At) -> None:
        super().__init__(
            fixed_columns=1, header_height=2, cell_padding=0, cursor_foreground_priority="renderable"
        )
        self.auto_links = False
        self._grid, self._at = grid, at

    def show(self, grid: Grid, at: view.At) -> None:
        """The tasks and contestants must stay the same. The scroll position holds while `at` does."""
        moved, self._grid, self._at = at != self._at, grid, at
        if moved:
            self._move_cursor()
        self._redraw()

    def on_resize(self) -> None:
        tasks, each = view.column_widths(self._grid, self.scrollable_content_region.width)
        widths = [tasks, *[each] * len(self._grid.contestants)]
        if widths == [column.width for column in self.ordered_columns]:
            return
        self.clear(columns=True)
        for column, width in enumerate(widths, -1):
            # A label may be any renderable, though its type says otherwise.
            self.add_column(cast(Text, _LazyCell(self, partial(self._heading, column))), width=width)
        self._move_cursor()

    def on_click(self, event: events.Click) -> None:
        """One click opens a cell, where a `DataTable` would want two."""
        event.prevent_default()
        row, column = event.style.meta.get("row", -1), event.style.meta.get("column", 0)
        if row >= 0 and column > 0:
            self.post_message(self.Clicked((row, column - 1)))

    def watch_scroll_x(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_x(old_value, new_value)
        self._redraw()  # the corner counts the columns that are out of view

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._grow_past(int(new_value))

    def _move_cursor(self) -> None:
        self._grow_past(self._at[0])
        self.move_cursor(row=self._at[0], column=self._at[1] + 1)

    def _grow_past(self, row: int) -> None:
        if self.columns and self.row_count < row + self.size.height + PAGE // 2:
            columns = range(-1, len(self._grid.contestants))
            for each in range(self.row_count, min(len(self._grid.tasks), row + self.size.height + PAGE)):
                self.add_row(*(_LazyCell(self, partial(self._cell, each, column)) for column in columns))

    def _redraw(self) -> None:
        """Updating any one cell makes a `DataTable` draw all that are in view again."""
        if self.row_count:
            self.update_cell_at(Coordinate(0, 0), self.get_cell_at(Coordinate(0, 0)))

    def _heading(self, column: int, width: int) -> Text:
        if column >= 0:
            return view.contestant_heading(self._grid, column, width)
        each = self.ordered_columns[-1].width
        before, after = round(self.scroll_x / each), round((self.max_scroll_x - self.scroll_x) / each)
        return view.corner(before, after, width)

    def _cell(self, row: int, column: int, width: int) -> Text:
        if column >= 0:
            return view.result_cell(self._grid, (row, column), (row, column) == self._at, width)
        return view.task_cell(self._grid, row, row == self._at[0], width)
