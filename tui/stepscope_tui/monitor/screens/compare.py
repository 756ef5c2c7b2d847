"""This module shows up to five attempts side by side, on one clock."""

from dataclasses import replace
from functools import partial

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Container, Vertical

from stepscope_tui import text
from stepscope_tui.monitor.screens.base import bindings, set_title
from stepscope_tui.monitor.screens.playback import PlayingScreen
from stepscope_tui.monitor.session import MonitorSession
from stepscope_tui.monitor.state.comparison import Comparison
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views import compare
from stepscope_tui.monitor.widgets.pane import Pane
from stepscope_tui.monitor.widgets.tabs import Tabs, tab_names

_MIN_LANE_WIDTH, _TALL = 26, 32
"""Lanes that would be narrower lie one above the other; a screen that is less tall has no clock panel."""


class CompareScreen(PlayingScreen):
    """This screen gives each attempt of a comparison a lane."""

    scopes = ("jumps", "steps", "compare", "everywhere")
    BINDINGS = bindings(*scopes)
    playback: Comparison

    def __init__(self, session: MonitorSession, comparison: Comparison) -> None:
        super().__init__(session, comparison)
        self._lane, self._tab, self._whole_goal = 0, 0, False
        self._drawn: dict[int, tuple[StepView, str]] = {}

    def compose(self) -> ComposeResult:
        yield Pane("header", "bar")
        with Container(id="lanes"):
            for lane in range(len(self.playback.timelines)):
                with Vertical(id=f"lane-{lane}", classes="lane panel"):
                    yield Pane(f"caption-{lane}", "caption")
                    yield Tabs(id=f"tabs-{lane}")
        yield Pane("clock", "panel")
        yield Pane("footer", "bar")

    @on(events.Mount)
    @on(events.Resize)
    def _fit(self) -> None:
        lanes, (width, height) = len(self.playback.timelines), self.app.size
        self.set_class(width // lanes < _MIN_LANE_WIDTH, "-stacked")
        self.set_class(height < _TALL, "-short")
        self.pane("clock").styles.height = lanes + 3
        set_title(self.pane("clock"), "ONE CLOCK")
        self.draw()

    def poll(self) -> None:
        if self.in_view and not self.playback.still and (self.playback.playing or self._is_live):
            self.playback.poll()
            self.draw()

    @property
    def has_tabs(self) -> bool:
        return not self.has_class("-stacked")

    @property
    def can_follow(self) -> bool:
        return self._is_live and (self.playback.position, self.playback.playhead) != (None, None)

    @property
    def _is_live(self) -> bool:
        return any(timeline.running for timeline in self.playback.timelines)

    def action_difference(self) -> None:
        if n := self.playback.first_difference:
            self.action_go_to(n)
        else:
            self.say("They have made the same decisions" + (" so far." if self._is_live else " throughout."))

    def action_seek(self, seconds: float) -> None:
        self.playback.seek(seconds)
        self.draw()

    def action_open_tab(self, index: int) -> None:
        self._tab = index
        self.draw()

    def action_next_tab(self) -> None:
        self.action_open_tab((self._tab + 1) % len(self._tab_titles()))

    def action_whole_goal(self) -> None:
        self._whole_goal, self._drawn = not self._whole_goal, {}
        self.action_open_tab(0)

    def action_next_lane(self, by: int = 1) -> None:
        self._lane = (self._lane + by) % len(self.playback.timelines)
        self.draw()

    def action_previous_lane(self) -> None:
        self.action_next_lane(-1)

    def action_scroll_tab_down(self, direction: int = 1) -> None:
        for tabs in self.query(Tabs):
            tabs.pane.turn(direction)

    def action_scroll_tab_up(self) -> None:
        self.action_scroll_tab_down(-1)

    def action_open(self, lane: int | None = None) -> None:
        step_view = self.playback.step_views[self._lane if lane is None else lane]
        self.playback.playing = False
        self.session.navigator.open_attempt(step_view.attempt.id, step_view.n)

    def action_live(self) -> None:
        self.playback.go_live()
        self.draw()

    def _tab_titles(self) -> list[str]:
        """Join the lanes' tab names, since lanes of different kinds have different tabs at one position."""
        names = zip(*(_tabs(step_view) for step_view in self.playback.step_views), strict=True)
        return ["/".join(dict.fromkeys(alike)) for alike in names]

    def draw(self) -> None:
        playback, step_views, difference = (
            self.playback,
            self.playback.step_views,
            self.playback.first_difference,
        )
        titles = self._tab_titles() if self.has_tabs else []
        self.pane("header").show_line(partial(compare.header, playback, titles, self._tab))
        self.pane("clock").show(partial(compare.clock, playback))
        several_tasks = len({step_view.attempt.task for step_view in step_views}) > 1
        for lane, step_view in enumerate(step_views):
            frame, attempt = self.get_widget_by_id(f"lane-{lane}"), step_view.attempt
            frame.set_class(lane == self._lane, "-selected")
            task = text.one_line(attempt.task, 60) if several_tasks else ""
            fork = " · fork" if attempt.forked_from else ""
            repeat = f" #{attempt.repeat}" if any(each.attempt.repeat > 1 for each in step_views) else ""
            set_title(frame, f"{compare.LETTERS[lane]} · {text.contestant(attempt)}{repeat}{fork}", task)
            caption = partial(compare.caption, step_view, difference, lane)
            self.pane(f"caption-{lane}").show(caption)
            drawn, name = self._drawn.get(lane), _tabs(step_view)[self._tab]
            if drawn is None or drawn[0] is not step_view or drawn[1] != name:
                self._drawn[lane] = step_view, name
                shown = replace(step_view, whole_goal=True) if self._whole_goal else step_view
                self.get_widget_by_id(f"tabs-{lane}", Tabs).show(shown, [], name)
        self.draw_footer()


def _tabs(step_view: StepView) -> list[str]:
    return ["Step", *tab_names(step_view.attempt, narrow=False)[:2], "All"]
