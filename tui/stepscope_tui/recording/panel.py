"""This module draws one attempt's card in a video."""

from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise

from PIL import Image, ImageDraw
from rich.text import Text

from stepscope.kinds.registry import traits_of
from stepscope_tui.monitor.state import step_markers
from stepscope_tui.monitor.views.rows import cell
from stepscope_tui.recording import captions
from stepscope_tui.recording.cells import Cells
from stepscope_tui.recording.options import ClipOptions
from stepscope_tui.recording.page_panel import page_pixels
from stepscope_tui.recording.recorded_attempt import RecordedAttempt
from stepscope_tui.recording.text_panel import beside_page, text_panel

Box = tuple[int, int, int, int]

_PAGE_SHAPE = 780 / 1120
_BORDER = 2
_MIN_CELL, _MIN_COLUMNS, _MIN_ROWS = 4, 26, 3
_NOTCH = 12
"""Pixels per step on the timeline, below which only some steps get a notch."""


class PanelLayout:
    """`PanelLayout` says where the parts of a card are. All cards of a video share one."""

    def __init__(self, size: tuple[int, int], options: ClipOptions, attempts: list[RecordedAttempt]) -> None:
        self.width, self.height = width, height = size
        cell_width = max(_MIN_CELL, round(min(width / 56, height / 44, 17 * options.scale)))
        self.cells = Cells(cell_width, theme=options.theme)
        self.large = Cells(cell_width * 6 // 5, theme=options.theme)
        self.small = Cells(
            max(cell_width * 7 // 8, min(cell_width, round(11 * options.scale))), theme=options.theme
        )
        self.pad = pad = cell_width
        self.goal_rows = max(len(captions.goal(each, self.columns(self.cells), 2)) for each in attempts)
        has_pages = any(traits_of(each.whole.summary.kind).has_pages for each in attempts)
        above = [
            self.cells.height + pad,
            self.cells.height * self.goal_rows + pad // 2,
            self.small.height + pad // 4 if has_pages else 0,
        ]
        below = [pad // 2, self.large.height + pad, self.cells.height + pad]
        edges = accumulate([*above, max(1, height - sum(above) - sum(below)), *below], initial=0)
        bands = [(0, top, width, bottom) for top, bottom in pairwise(edges)]
        self.title, self.goal, self.address, self.body, self.timeline, self.caption, self.status = bands
        self.page, self.beside = self._share_body()

    def _share_body(self) -> tuple[Box, Box | None]:
        """Return where a page stands, and the room for its step's probabilities beside or under it."""
        _, top, width, bottom = self.body
        across = max(1, min(width, round((bottom - top) / _PAGE_SHAPE)))
        down = max(1, min(bottom - top, round(across * _PAGE_SHAPE)))
        if width - across >= _MIN_COLUMNS * self.small.width:
            return (0, top, across, top + down), (across, top, width, bottom)
        if bottom - top - down >= _MIN_ROWS * self.small.height:
            return (0, top, across, top + down), (0, top + down, width, bottom)
        left, top = (width - across) // 2, (top + bottom - down) // 2
        return (left, top, left + across, top + down), None

    def columns(self, cells: Cells) -> int:
        return (self.width - 2 * self.pad) // cells.width


class Panel:
    """`Panel` is one attempt's card: its contestant, task, page, latest decision and outcome."""

    def __init__(self, recorded: RecordedAttempt, plan: PanelLayout, tag: str) -> None:
        """`tag` tells it from other attempts of its contestant."""
        self._recorded, self._plan, self._tag, self._colour = recorded, plan, tag, plan.cells.colour
        self._card = Image.new("RGB", (plan.width, plan.height), self._colour("bar"))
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
            [captions.title(recorded, self._tag, plan.columns(plan.cells))],
            "bar",
            plan.pad * 2 // 3,
        )
        self._timeline()
        size = plan.width + 2 * _BORDER, plan.height + 2 * _BORDER
        framed = Image.new("RGB", size, self._colour("ground"))
        framed.paste(self._colour(self._style), mask=_rounded(size, plan.pad + _BORDER))
        framed.paste(self._card, (_BORDER, _BORDER), _rounded(self._card.size, plan.pad))
        canvas.paste(framed, (x - _BORDER, y - _BORDER))

    def _body(self) -> None:
        recorded, plan = self._recorded, self._plan
        left, top, right, bottom = plan.page
        if picture := page_pixels(recorded, (right - left, bottom - top), plan.cells):
            self._card.paste(self._colour("ground"), plan.body)
            self._card.paste(picture, (left, top))
            if plan.beside:
                self._text(plan.beside, beside_page)
        else:
            has_pages = traits_of(recorded.whole.summary.kind).has_pages
            self._text((0, (plan.body if has_pages else plan.address)[1], *plan.body[2:]), text_panel)

    def _text(self, box: Box, draw: Callable[[RecordedAttempt, int, int], list[Text]]) -> None:
        cells, pad = self._plan.small, self._plan.pad
        columns, rows = (
            (box[2] - box[0] - 2 * pad) // cells.width,
            (box[3] - box[1] - pad // 2) // cells.height,
        )
        self._rows(box, cells, draw(self._recorded, columns, max(1, rows))[:rows], "ground", pad // 2)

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

        self._card.paste(self._colour("selected"), self._plan.timeline)
        self._card.paste(self._colour("accent"), (0, top, place(recorded.clock), bottom))
        for step in recorded.so_far.steps[:: 1 + len(recorded.whole.steps) * _NOTCH // width]:
            if step.decided:
                x, trouble = place(step.decided.clock), step_markers.trouble(step)
                style, half = (trouble[1], 4) if trouble else ("bar", 1)
                self._card.paste(self._colour(style), (x - half, top, x + half, bottom))

    def _rows(self, band: Box, cells: Cells, rows: list[Text], ground: str, top: int | None = None) -> None:
        """Fill a band. By default its one row is centred."""
        self._card.paste(self._colour(ground), band)
        y = band[1] + ((band[3] - band[1] - cells.height) // 2 if top is None else top)
        for index, row in enumerate(rows):
            fitted = cell(row, (band[2] - band[0] - 2 * self._plan.pad) // cells.width)
            cells.write(self._card, band[0] + self._plan.pad, y + index * cells.height, fitted, ground)


@cache
def _rounded(size: tuple[int, int], radius: int) -> Image.Image:
    """Return a mask with smooth corners."""
    large = Image.new("L", (size[0] * 3, size[1] * 3))
    ImageDraw.Draw(large).rounded_rectangle((0, 0, large.width - 1, large.height - 1), radius * 3, 255)
    return large.reduce(3)
