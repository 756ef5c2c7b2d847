"""This module runs the monitor without a terminal, and takes pictures of its screen."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

from PIL import Image
from rich.text import Text
from textual.strip import Strip

from stepscope_tui.monitor.app import Monitor
from stepscope_tui.monitor.theme import DARK
from stepscope_tui.monitor.views.rows import spread
from stepscope_tui.recording.cells import Cells

_MARGIN = 12


def headless_monitor(db: Path, *, run_id: str | None = None, attempt_ids: Sequence[str] = ()) -> Monitor:
    """It never draws on the user's terminal, so it neither obeys NO_COLOR nor asks what that can show."""
    with patch.dict(os.environ), patch.object(sys, "__stdout__", io.StringIO()):
        os.environ.pop("NO_COLOR", None)
        return Monitor(db, run_id=run_id, attempt_ids=attempt_ids)


def screen_rows(app: Monitor) -> list[Strip]:
    # Textual's only public way to the screen is an SVG.
    return app.screen._compositor.render_strips()


class Terminal:
    """`Terminal` is the picture of a window with a title line. Only rows that changed are drawn again."""

    def __init__(
        self,
        columns: int,
        rows: int,
        cell_width: int,
        *,
        theme: str = DARK,
        size: tuple[int, int] | None = None,
    ) -> None:
        """With a `size`, the window is in the middle of a picture that large."""
        self._cells, self.columns, self.rows = Cells(cell_width, theme=theme), columns, rows
        width, height = columns * cell_width, (rows + 1) * self._cells.height + _MARGIN // 2
        size = size or (width + width % 2 + 2 * _MARGIN, height + _MARGIN * 3 // 2)
        self._left, self._title_top = (size[0] - width) // 2, max(0, size[1] - height - _MARGIN // 2) // 2
        self._top = self._title_top + self._cells.height + _MARGIN // 2
        self.canvas = Image.new("RGB", size, self._cells.colour("ground"))
        self._drawn: dict[int, Strip] = {}

    @classmethod
    def filling(cls, size: tuple[int, int], cell_width: int, theme: str) -> "Terminal":
        columns, rows = (size[0] - 2 * _MARGIN) // cell_width, (size[1] - _MARGIN) // (2 * cell_width) - 1
        return cls(columns, rows, cell_width, theme=theme, size=size)

    def title(self, left: Text, right: Text) -> None:
        row = spread(left, right, self.columns - 2)
        self._cells.write(self.canvas, self._left + self._cells.width, self._title_top, row)

    def show(self, rows: Sequence[Strip]) -> Image.Image:
        for index, row in enumerate(rows):
            if self._drawn.get(index) != row:
                self._drawn[index] = row
                y = self._top + index * self._cells.height
                self._cells.paint(self.canvas, self._left, y, row, self._cells.colour("ground"))
        return self.canvas
