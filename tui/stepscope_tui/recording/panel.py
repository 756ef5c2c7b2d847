"""This module draws one attempt's card in a video."""

from functools import cache

from PIL import Image, ImageDraw
from rich.text import Text

from stepscope.kinds.registry import traits_of
from stepscope_tui.monitor.state import step_markers
from stepscope_tui.monitor.views.rows import cell
from stepscope_tui.recording import captions
from stepscope_tui.recording.cells import Cells, colour
from stepscope_tui.recording.page_panel import page_pixels
from stepscope_tui.recording.recorded_attempt import RecordedAttempt
from stepscope_tui.recording.text_panel import text_panel

Box = tuple[int, int, int, int]

_PAGE_SHAPE = 780 / 1120
_BORDER = 2
_NOTCH = 12
"""Pixels per step on the timeline, below which only some steps get a notch."""


class PanelLayout:
    """`PanelLayout` says where the parts of a card are. All cards of a video share one."""

    def __init__(self, width: int, cell_width: int, recorded_attempts: list[RecordedAttempt]) -> None:
        self.cells, self.large = Cells(cell_width), Cells(cell_width * 5 // 4, leading=8)
        self.small = Cells(max(8, cell_width * 5 // 6))
        self.pad = pad = cell_width + 4
        self.width = width
        self.goal_rows = max(
            len(captions.goal(recorded, self.columns(self.cells), 2)) for recorded in recorded_attempts
        )
        self._bottom = 0
        self.title = self._band(self.cells.height + pad)
        self.goal = self._band(self.cells.height * self.goal_rows + pad // 2)
        has_pages = any(traits_of(recorded.whole.summary.kind).has_pages for recorded in recorded_attempts)
        self.address = self._band(self.small.height + pad // 2 if has_pages else 0)
        self.body = self._band(round(width * _PAGE_SHAPE))
        self.timeline = self._band(pad // 2)
        self.caption = self._band(self.large.height + pad)
        self.status = self._band(self.cells.height + pad)
        self.height = self._bottom

    def columns(self, cells: Cells) -> int:
        return (self.width - 2 * self.pad) // cells.width

    def _band(self, height: int) -> Box:
        self._bottom += height
        return 0, self._bottom - height, self.width, self._bottom


class Panel:
    """`Panel` is one attempt's card: its contestant, task, page, latest decision and outcome."""

    def __init__(self, recorded: RecordedAttempt, plan: PanelLayout) -> None:
        self._recorded, self._plan = recorded, plan
        self._card = Image.new("RGB", (plan.width, plan.height), colour("bar"))
        self._shown: tuple[str, bool] | None = None
        self._style = "faint"
        rows = captions.goal(recorded, plan.columns(plan.cells), plan.goal_rows)
        self._rows(plan.goal, plan.cells, rows, "bar", top=0)

    def draw(self, canvas: Image.Image, x: int, y: int, clock: float) -> None:
        """Touches the canvas only if something has changed."""
        recorded, plan = self._recorded, self._plan
        happened = recorded.wind(clock) or self._shown is None or self._shown[1] != recorded.ended
        shown = captions.stopwatch(recorded.clock), recorded.ended
        if not happened and shown == self._shown:
            return
        self._shown = shown
        if happened:
            self._body()
            self._words()
        self._rows(
            plan.title,
            plan.cells,
            [captions.title(recorded, plan.columns(plan.cells))],
            "bar",
            plan.pad * 3 // 4,
        )
        self._timeline()
        size = plan.width + 2 * _BORDER, plan.height + 2 * _BORDER
        framed = Image.new("RGB", size, colour("ground"))
        framed.paste(colour(self._style), mask=_rounded(size, plan.pad + _BORDER))
        framed.paste(self._card, (_BORDER, _BORDER), _rounded(self._card.size, plan.pad))
        canvas.paste(framed, (x - _BORDER, y - _BORDER))

    def _body(self) -> None:
        recorded, plan = self._recorded, self._plan
        _, top, width, bottom = plan.body
        if picture := page_pixels(recorded, (width, bottom - top), plan.cells):
            self._card.paste(picture, (0, top))
        else:
            top = top if traits_of(recorded.whole.summary.kind).has_pages else plan.address[1]
            rows = text_panel(
                recorded, plan.columns(plan.small), (bottom - top - plan.pad) // plan.small.height
            )
            self._rows((0, top, width, bottom), plan.small, rows, "ground", plan.pad // 2)

    def _words(self) -> None:
        recorded, plan = self._recorded, self._plan
        if traits_of(recorded.whole.summary.kind).has_pages:
            self._rows(
                plan.address, plan.small, [captions.address(recorded, plan.columns(plan.small))], "selected"
            )
        self._rows(plan.caption, plan.large, [captions.caption(recorded, plan.columns(plan.large))], "bar")
        if recorded.ended:
            row, self._style = captions.outcome(recorded, plan.columns(plan.cells))
            self._rows(plan.status, plan.cells, [row], self._style)
        else:
            self._rows(
                plan.status, plan.cells, [captions.status(recorded, plan.columns(plan.cells))], "ground"
            )

    def _timeline(self) -> None:
        """Draw the share of the attempt that has passed, with a notch at each decision so far."""
        recorded, (_, top, width, bottom) = self._recorded, self._plan.timeline

        def place(clock: float) -> int:
            return round(width * clock / recorded.seconds) if recorded.seconds else width

        self._card.paste(colour("selected"), self._plan.timeline)
        self._card.paste(colour("accent"), (0, top, place(recorded.clock), bottom))
        for step in recorded.so_far.steps[:: 1 + len(recorded.whole.steps) * _NOTCH // width]:
            if step.decided:
                x, trouble = place(step.decided.clock), step_markers.trouble(step)
                style, half = (trouble[1], 4) if trouble else ("bar", 1)
                self._card.paste(colour(style), (x - half, top, x + half, bottom))

    def _rows(self, band: Box, cells: Cells, rows: list[Text], ground: str, top: int | None = None) -> None:
        """Fill a band. By default its one row is centred."""
        self._card.paste(colour(ground), band)
        y = band[1] + ((band[3] - band[1] - cells.height) // 2 if top is None else top)
        for index, row in enumerate(rows):
            fitted = cell(row, self._plan.columns(cells))
            cells.write(self._card, self._plan.pad, y + index * cells.height, fitted, ground)


@cache
def _rounded(size: tuple[int, int], radius: int) -> Image.Image:
    """Return a mask with smooth corners."""
    large = Image.new("L", (size[0] * 3, size[1] * 3))
    ImageDraw.Draw(large).rounded_rectangle((0, 0, large.width - 1, large.height - 1), radius * 3, 255)
    return large.reduce(3)
