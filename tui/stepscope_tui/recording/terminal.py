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
from stepscope_tui.monitor.views.rows import spread
from stepscope_tui.recording.cells import Cells, colour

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

    def __init__(self, columns: int, rows: int, cell_width: int) -> None:
        self._cells, self._columns = Cells(cell_width), columns
        self._top = self._cells.height + _MARGIN
        size = columns * cell_width + 2 * _MARGIN, self._top + rows * self._cells.height + _MARGIN
        self.canvas = Image.new("RGB", (size[0] + size[0] % 2, size[1]), colour("ground"))
        self._drawn: dict[int, Strip] = {}

    def title(self, left: Text, right: Text) -> None:
        row = spread(left, right, self._columns - 2)
        self._cells.write(self.canvas, _MARGIN + self._cells.width, _MARGIN // 2, row)

    def show(self, rows: Sequence[Strip]) -> Image.Image:
        for index, row in enumerate(rows):
            if self._drawn.get(index) != row:
                self._drawn[index] = row
                y = self._top + index * self._cells.height
                self._cells.paint(self.canvas, _MARGIN, y, row, colour("ground"))
        return self.canvas
