"""This module defines a video's default layout."""

from collections.abc import Iterable, Sequence

from PIL import Image
from rich.text import Text

from stepscope.store.reader import StoreReader
from stepscope_tui import text
from stepscope_tui.monitor.views.header_and_footer import BRAND
from stepscope_tui.monitor.views.rows import spread
from stepscope_tui.recording.captions import speed_label
from stepscope_tui.recording.cells import Cells
from stepscope_tui.recording.options import ClipOptions
from stepscope_tui.recording.panel import Panel, PanelLayout
from stepscope_tui.recording.recorded_attempt import RecordedAttempt
from stepscope_tui.recording.video import Video

_CARD_SHAPE = 1.15
"""The cards are arranged so that a rectangle of this shape is as large as it can be in each."""


class CardLayout:
    """`CardLayout` draws a card for each attempt, side by side on one clock."""

    def __init__(self, store: StoreReader, attempt_ids: Sequence[str], options: ClipOptions) -> None:
        attempts = [RecordedAttempt(store, attempt_id) for attempt_id in attempt_ids]
        (width, height), count, gap = options.size, len(attempts), round(20 * options.scale)
        heading = Cells(max(5, round((18 if options.title else 13) * options.scale)), theme=options.theme)
        top = heading.height + gap + gap // 2

        def card(across: int) -> tuple[int, int]:
            return (width - gap) // across - gap, (height - top) // -(-count // across) - gap

        across = max(range(1, count + 1), key=lambda n: min(card(n)[0] / _CARD_SHAPE, card(n)[1]))
        self.plan = plan = PanelLayout(card(across), options, attempts)
        self._panels = [Panel(each, plan, _tag(store, each, attempts)) for each in attempts]
        rows, stride = [min(across, count - first) for first in range(0, count, across)], plan.width + gap
        self.corners = [
            (gap + (across - in_row) * stride // 2 + column * stride, top + row * (plan.height + gap))
            for row, in_row in enumerate(rows)
            for column in range(in_row)
        ]
        self._canvas = Image.new("RGB", options.size, heading.colour("ground"))
        suites = dict.fromkeys(store.run(each.whole.summary.run_id).suite for each in attempts)
        name = Text.assemble(BRAND, (f"  {text.one_line(', '.join(suites))}", "muted"))
        left = Text(text.one_line(options.title), "text.bold") if options.title else name
        speed = speed_label(options.speed, all(each.timed for each in attempts))
        columns = (width - 2 * (gap + plan.pad)) // heading.width
        heading.write(self._canvas, gap + plan.pad, gap * 3 // 4, spread(left, speed, columns))

    def frame(self, clock: float) -> Image.Image:
        """`clock` never goes back."""
        for panel, corner in zip(self._panels, self.corners, strict=True):
            panel.draw(self._canvas, *corner, clock)
        return self._canvas

    def play(self, clocks: Iterable[float], video: Video) -> None:
        for clock in clocks:
            video.add(self.frame(clock))


def _tag(store: StoreReader, recorded: RecordedAttempt, every: list[RecordedAttempt]) -> str:
    """Return what tells an attempt from the others of its contestant at its task."""
    own = recorded.whole.summary
    alike = [
        other
        for other in (each.whole.summary for each in every)
        if (other.task, other.model, other.setup) == (own.task, own.model, own.setup) and other.id != own.id
    ]
    if own.forked_from and alike:
        return "fork" + f" {own.id[:4]}" * any(other.forked_from for other in alike)
    alike = [other for other in alike if not other.forked_from]
    repeat = f"#{own.repeat}" * any(other.repeat != own.repeat for other in alike)
    if not (twins := [other for other in alike if other.repeat == own.repeat]):
        return repeat
    name = store.run(own.run_id).name
    is_telling = name and all(store.run(other.run_id).name != name for other in twins)
    return f"{repeat} {text.one_line(name or '', 12) if is_telling else own.id[:6]}".strip()
