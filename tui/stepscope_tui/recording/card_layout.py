"""This module defines a video's default layout."""

from collections.abc import Iterable, Sequence

from PIL import Image
from rich.text import Text

from stepscope.store.reader import StoreReader
from stepscope_tui import text
from stepscope_tui.monitor.views.header_and_footer import BRAND
from stepscope_tui.monitor.views.rows import spread
from stepscope_tui.recording.captions import speed_label
from stepscope_tui.recording.cells import colour
from stepscope_tui.recording.panel import Panel, PanelLayout
from stepscope_tui.recording.recorded_attempt import RecordedAttempt
from stepscope_tui.recording.video import Video

# For each number of attempts, this gives the cards in a row, a card's width and a cell's width.
_GRIDS = {1: (1, 1120, 12), 2: (2, 840, 10), 3: (3, 612, 9), 4: (2, 612, 9), 5: (3, 612, 9)}
_GAP = 20


class CardLayout:
    """`CardLayout` draws a card for each attempt, side by side on one clock."""

    def __init__(self, store: StoreReader, attempt_ids: Sequence[str], speed: float) -> None:
        recorded_attempts = [RecordedAttempt(store, attempt_id) for attempt_id in attempt_ids]
        across, width, cell_width = _GRIDS[len(recorded_attempts)]
        self.plan = plan = PanelLayout(width, cell_width, recorded_attempts)
        self._panels = [Panel(recorded, plan) for recorded in recorded_attempts]
        rows = [
            len(recorded_attempts[first : first + across])
            for first in range(0, len(recorded_attempts), across)
        ]
        top, stride = plan.cells.height + _GAP + 4, width + _GAP
        self.corners = [
            (_GAP + (across - count) * stride // 2 + column * stride, top + row * (plan.height + _GAP))
            for row, count in enumerate(rows)
            for column in range(count)
        ]
        height = top + len(rows) * (plan.height + _GAP)
        # H.264 takes only even sizes.
        self._canvas = Image.new("RGB", (_GAP + across * stride, height + height % 2), colour("ground"))
        suites = dict.fromkeys(
            store.run(recorded.whole.summary.run_id).suite for recorded in recorded_attempts
        )
        name = Text.assemble(BRAND, (f"  {text.one_line(', '.join(suites))}", "muted"))
        columns = (self._canvas.width - 2 * (_GAP + plan.pad)) // cell_width
        speed_is = speed_label(speed, all(recorded.timed for recorded in recorded_attempts))
        plan.cells.write(self._canvas, _GAP + plan.pad, _GAP // 2, spread(name, speed_is, columns))

    def frame(self, clock: float) -> Image.Image:
        """`clock` never goes back."""
        for panel, corner in zip(self._panels, self.corners, strict=True):
            panel.draw(self._canvas, *corner, clock)
        return self._canvas

    def play(self, clocks: Iterable[float], video: Video) -> None:
        for clock in clocks:
            video.add(self.frame(clock))
