"""This module shows the step's screenshot, as large as the terminal allows."""

from functools import partial

from rich.text import Text
from textual.app import ComposeResult

from stepscope_tui import text
from stepscope_tui.monitor.screens.base import bindings
from stepscope_tui.monitor.screens.playback import PlayingScreen
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views import symbols
from stepscope_tui.monitor.views.rows import spread
from stepscope_tui.monitor.views.timeline import timeline
from stepscope_tui.monitor.widgets.pane import Pane
from stepscope_tui.monitor.widgets.tabs import Tabs


class PictureScreen(PlayingScreen):
    """This screen shows a step's screenshot. The run screen beneath keeps the playback up to date."""

    scopes = ("steps", "picture", "everywhere")
    BINDINGS = bindings(*scopes)

    def compose(self) -> ComposeResult:
        yield Pane("header", "bar")
        yield Tabs()
        yield Pane("timeline", "line")
        yield Pane("footer", "bar")

    def poll(self) -> None:
        if self.in_view:
            self.draw()

    def draw(self) -> None:
        (step_view,) = self.playback.step_views
        self.pane("header").show_line(partial(_caption, step_view))
        self.query_one(Tabs).show(step_view, [], "Screenshot")
        self.pane("timeline").show_line(partial(timeline, self.playback, False))
        self.draw_footer()


def _caption(step_view: StepView, width: int) -> Text:
    step, left = step_view.step, Text(text.one_line(step_view.attempt.task, 40), "text.bold")
    if step and (decided := step.decided):
        left.append(f"   ▶ {step_view.line(decided.operation, 30)} ", "accent.bold")
        left.append(f"{step_view.line(decided.target or '', 80)} ", "text")
        left.append(symbols.shares(decided))
    url = step_view.line(step.observed.url, max(width // 3, 2)) if step and step.observed else ""
    return spread(left, Text(url, "link"), width)
