"""This module defines the screen of one run: its attempts, the selected step, and the timeline."""

import time

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from stepscope_tui.monitor.screens.base import bindings
from stepscope_tui.monitor.screens.playback import PlayingScreen
from stepscope_tui.monitor.screens.run.alerts import Alerts
from stepscope_tui.monitor.screens.run.attempt_list_keys import AttemptListKeys
from stepscope_tui.monitor.screens.run.blame_keys import BlameKeys
from stepscope_tui.monitor.screens.run.detail_keys import DetailKeys
from stepscope_tui.monitor.screens.run.fork_keys import ForkKeys
from stepscope_tui.monitor.screens.run.label_keys import LabelKeys
from stepscope_tui.monitor.screens.run.panes import AttemptPanes, RunPanes
from stepscope_tui.monitor.screens.run.search_keys import SearchKeys
from stepscope_tui.monitor.screens.run.second_opinion_keys import SecondOpinionKeys
from stepscope_tui.monitor.screens.run.steering_keys import SteeringKeys
from stepscope_tui.monitor.screens.run.whole_run_keys import WholeRunKeys
from stepscope_tui.monitor.session import MonitorSession
from stepscope_tui.monitor.state.run_view import RunViewState
from stepscope_tui.monitor.widgets.pane import Pane

_TALL = 32
"""The lines under the timeline show from this many rows."""
_MANY = 40
"""A live run of more attempts than this opens on the board."""
_RUN_SECONDS = 0.18
"""Polling redraws the header and the lists every second time, and the step shown every time."""
_BUSY_SECONDS, _RUN_SECONDS_WHILE_BUSY = 0.3, 1.0
"""For a moment after a key they are redrawn less often, so that the next key need not wait for them."""
_RACING_STEPS, _RACING_SECONDS = 15, 0.7
"""Nobody can read so many steps a second, and drawing them would slow the engine, so polling rests."""


class RunScreen(PlayingScreen):
    """This screen lays out the panes and decides when they are drawn.

    The user's place is in `state`. Each group of keys changes that, and asks the screen to draw.
    """

    scopes = ("attempts", "jumps", "steps", "step", "steering", "run", "everywhere")
    BINDINGS = bindings(*scopes)

    def __init__(self, session: MonitorSession, state: RunViewState, *, reports: bool = False) -> None:
        """`reports` says that the command prints the report once the monitor has closed."""
        super().__init__(session, state)
        self.state, state.prints_report = state, reports
        self._run, self._attempt = RunPanes(state), AttemptPanes(state)
        self._run_drawn_at, self._run_stale = 0.0, False
        self._busy_until = self._polled_at = self._rests_until = 0.0
        self._layout_shown = self._layout_wanted
        self._alerts = Alerts(self, state)
        self._second_opinion = SecondOpinionKeys(self, state)
        self.add_keys(
            AttemptListKeys(self, state),
            SearchKeys(self, state),
            LabelKeys(self, state),
            DetailKeys(self, state, self._attempt),
            self._second_opinion,
            SteeringKeys(self, state),
            ForkKeys(self, state),
            BlameKeys(self, state),
            WholeRunKeys(self, state),
        )

    def compose(self) -> ComposeResult:
        run, attempt = self._run, self._attempt
        yield run.header
        yield run.held
        yield Horizontal(Vertical(run.attempts, run.scores, id="left"), attempt.step, attempt.tabs, id="body")
        history = Vertical(attempt.timeline, attempt.columns, attempt.steps, id="history", classes="panel")
        history.border_title = "TIMELINE"
        yield history
        yield run.ending
        yield Pane("footer", "bar")

    def footer_words(self) -> dict[str, str]:
        shown = self.state.selected
        return {"hold": "release"} if shown and (shown.held or self.state.poller.holding(shown.id)) else {}

    @on(events.Mount)
    @on(events.Resize)
    def _fit(self) -> None:
        size, (zoomed, is_alone) = self.app.size, self._layout_wanted
        self._layout_shown = zoomed, is_alone
        self.set_class(zoomed != "steps" and (size.height < _TALL or zoomed is not None), "-short")
        self.set_class(zoomed is not None, "-zoomed")
        self.set_class(zoomed == "steps", "-steps-only")
        self._run.fit(size)
        self._attempt.fit(size)
        has_list = zoomed == "attempts" or (zoomed is None and not is_alone)
        self.get_widget_by_id("left").display = has_list
        if zoomed == "attempts":
            self._run.attempts.styles.width = self._run.scores.styles.width = size.width
        self.draw()

    @on(events.Mount)
    def _start_on_the_board(self) -> None:
        run = self.state.poller.run
        self.session.last_run = run.id
        if self.state.following and run.live and (run.planned > _MANY or self.state.poller.is_import):
            self.session.navigator.open_board(self.state)

    @property
    def _layout_wanted(self) -> tuple[str | None, bool]:
        """The zoomed pane, and whether the run has only one attempt, which needs no list."""
        poller = self.state.poller
        return self.state.zoomed, poller.run.planned == 1 and len(poller.attempts) <= 1

    def on_screen_resume(self) -> None:
        self.session.last_run = self.state.poller.run.id

    def on_unmount(self) -> None:
        self._second_opinion.stop_asking()

    def on_pane_wheeled(self) -> None:
        self.moved()

    @property
    def is_resting(self) -> bool:
        return self.state.following and time.monotonic() < self._rests_until

    def poll(self) -> None:
        state = self.state
        if state.still:
            return
        if state.is_under_board:
            self._alerts.announce()
            return
        shown, steps = state.index, self._steps_shown
        self._run_stale |= state.poll() or state.poller.run.live
        if self._run_stale and self.in_view:
            now = time.monotonic()
            pause = _RUN_SECONDS_WHILE_BUSY if now < self._busy_until else _RUN_SECONDS
            if state.index != shown or now - self._run_drawn_at >= pause:
                self._draw_run()
            self._draw_attempt()
        self._rest_if_racing(self._steps_shown - steps if state.index == shown else 0)
        self._alerts.announce()

    @property
    def _steps_shown(self) -> int:
        return step_view.n if (step_view := self.state.step_view) else 0

    def _rest_if_racing(self, new_steps: int) -> None:
        before, self._polled_at = self._polled_at, time.monotonic()
        if new_steps > max(2, _RACING_STEPS * (self._polled_at - before)):
            self._rests_until = self._polled_at + _RACING_SECONDS

    def moved(self) -> None:
        self.state.following, self._busy_until = False, time.monotonic() + _BUSY_SECONDS
        self.draw()

    def action_go_to(self, n: int) -> None:
        """A step changes nothing in the lists, which are left to the next poll."""
        self.state.go_to(n)
        self.state.following, self._run_stale = False, True
        self._busy_until = time.monotonic() + _BUSY_SECONDS
        self._draw_attempt()

    def draw(self) -> None:
        self._draw_run()
        self._draw_attempt()

    def _draw_run(self) -> None:
        if self._layout_shown != self._layout_wanted:
            self._fit()
        self._run_drawn_at, self._run_stale = time.monotonic(), False
        self._run.draw()

    def _draw_attempt(self) -> None:
        self._second_opinion.ask_about_step_shown()
        self.draw_footer()
        self._attempt.draw()
