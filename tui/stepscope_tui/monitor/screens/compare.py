"""This module shows up to five attempts side by side, on one clock."""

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

_NARROWEST_LANE, _TALL = 26, 32
"""Lanes that would be narrower lie one above the other; a screen that is less tall has no clock panel."""


class CompareScreen(PlayingScreen):
    """This screen gives each attempt of a comparison a lane."""

    scopes = ("steps", "compare", "everywhere")
    BINDINGS = bindings(*scopes)
    player: Comparison

    def __init__(self, session: MonitorSession, comparison: Comparison) -> None:
        super().__init__(session, comparison)
        self._lane, self._tab = 0, 0
        self._drawn: dict[int, tuple[StepView, str]] = {}

    def compose(self) -> ComposeResult:
        yield Pane("header", "bar")
        with Container(id="lanes"):
            for lane in range(len(self.player.reels)):
                with Vertical(id=f"lane-{lane}", classes="lane panel"):
                    yield Pane(f"caption-{lane}", "caption")
                    yield Tabs(id=f"tabs-{lane}")
        yield Pane("clock", "panel")
        yield Pane("footer", "bar")

    @on(events.Mount)
    @on(events.Resize)
    def _fit(self) -> None:
        lanes, (width, height) = len(self.player.reels), self.app.size
        self.set_class(width // lanes < _NARROWEST_LANE, "-stacked")
        self.set_class(height < _TALL, "-short")
        self.pane("clock").styles.height = lanes + 3
        set_title(self.pane("clock"), "ONE CLOCK")
        self.draw()

    def poll(self) -> None:
        if self.in_view and not self.player.still and (self.player.playing or self._is_live):
            self.player.poll()
            self.draw()

    @property
    def has_tabs(self) -> bool:
        return not self.has_class("-stacked")

    @property
    def can_follow(self) -> bool:
        return self._is_live and (self.player.position, self.player.playhead) != (None, None)

    @property
    def _is_live(self) -> bool:
        return any(reel.running for reel in self.player.reels)

    def action_difference(self) -> None:
        if n := self.player.first_difference:
            self.action_go_to(n)
        else:
            self.say("They have made the same decisions" + (" so far." if self._is_live else " throughout."))

    def action_seek(self, seconds: float) -> None:
        self.player.seek(seconds)
        self.draw()

    def action_open_tab(self, index: int) -> None:
        self._tab = index
        self.draw()

    def action_next_tab(self) -> None:
        self.action_open_tab((self._tab + 1) % len(self._tab_titles()))

    def action_next_lane(self, by: int = 1) -> None:
        self._lane = (self._lane + by) % len(self.player.reels)
        self.draw()

    def action_previous_lane(self) -> None:
        self.action_next_lane(-1)

    def action_scroll_tab_down(self, direction: int = 1) -> None:
        for tabs in self.query(Tabs):
            tabs.pane.turn(direction)

    def action_scroll_tab_up(self) -> None:
        self.action_scroll_tab_down(-1)

    def action_open(self, lane: int | None = None) -> None:
        moment = self.player.moments[self._lane if lane is None else lane]
        self.player.playing = False
        self.session.navigator.open_attempt(moment.attempt.id, moment.n)

    def action_live(self) -> None:
        self.player.go_live()
        self.draw()

    def _tab_titles(self) -> list[str]:
        """Join the lanes' tab names, since lanes of different kinds have different tabs at one position."""
        names = zip(*(_tabs(moment) for moment in self.player.moments), strict=True)
        return ["/".join(dict.fromkeys(alike)) for alike in names]

    def draw(self) -> None:
        player, moments, difference = self.player, self.player.moments, self.player.first_difference
        titles = self._tab_titles() if self.has_tabs else []
        self.pane("header").show_line(partial(compare.header, player, titles, self._tab))
        self.pane("clock").show(partial(compare.clock, player))
        several_tasks = len({moment.attempt.task for moment in moments}) > 1
        for lane, moment in enumerate(moments):
            frame, attempt = self.get_widget_by_id(f"lane-{lane}"), moment.attempt
            frame.set_class(lane == self._lane, "-selected")
            task = text.one_line(attempt.task, 60) if several_tasks else ""
            fork = " · fork" if attempt.forked_from else ""
            set_title(frame, f"{compare.LETTERS[lane]} · {text.contestant(attempt)}{fork}", task)
            caption = partial(compare.caption, moment, difference, lane)
            self.pane(f"caption-{lane}").show(caption)
            drawn, name = self._drawn.get(lane), _tabs(moment)[self._tab]
            if drawn is None or drawn[0] is not moment or drawn[1] != name:
                self._drawn[lane] = moment, name
                self.get_widget_by_id(f"tabs-{lane}", Tabs).show(moment, [], name)
        self.draw_footer()


def _tabs(moment: StepView) -> list[str]:
    return ["Step", *tab_names(moment.attempt, narrow=False)[:2], "All"]
