"""This module defines the panes that draw a whole run, and those that draw the attempt shown."""

from dataclasses import replace
from functools import partial

from rich.text import Text
from textual.content import Content
from textual.geometry import Size

from stepscope.log.outcomes import RunStatus
from stepscope_tui import text
from stepscope_tui.monitor.screens.base import set_title
from stepscope_tui.monitor.state.run_view import RunViewState
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.state.totals import Totals
from stepscope_tui.monitor.views import header_and_footer, symbols
from stepscope_tui.monitor.views.attempts import Columns, Drawn, attempt_list, filter_summary, scores
from stepscope_tui.monitor.views.rows import message
from stepscope_tui.monitor.views.step import step_pane
from stepscope_tui.monitor.views.timeline import step_columns, step_list, timeline
from stepscope_tui.monitor.widgets.pane import Pane
from stepscope_tui.monitor.widgets.tabs import Tabs, is_empty, tab_names

_WIDE = 120
"""The step pane and the tabs stand side by side from this many columns."""
_FRAME = 3
"""A list's border and scroll bar take this many columns."""


class RunPanes:
    """These are the header, the list of attempts, the contestants, and the banners of a hold and an end."""

    def __init__(self, state: RunViewState) -> None:
        self._state = state
        self.header, self.held = Pane("header", "bar"), Pane("held", "line")
        self.attempts, self.scores = Pane("attempts", "panel"), Pane("scores", "panel")
        self.ending = Pane("ending", "line")
        self._columns = Columns.of(state.poller.sample)
        self._rows: Drawn = {}
        self._drawn_totals: Totals | None = None

    def fit(self, screen: Size) -> None:
        one_row = self._columns.width + _FRAME
        width = one_row if one_row <= screen.width * 0.38 else 28 if screen.width < 100 else 34
        self.attempts.styles.width = self.scores.styles.width = width
        self.scores.styles.height = min(len(self._state.poller.contestants), screen.height // 6) + 2
        set_title(self.scores, "CONTESTANTS")

    def draw(self) -> None:
        state, poller = self._state, self._state.poller
        self.header.show_line(partial(header_and_footer.header, poller))
        self.attempts.show(partial(attempt_list, state, self._columns, self._rows))
        running = len(poller.running)
        set_title(
            self.attempts, f"ATTEMPTS · {running} running" if running else "ATTEMPTS", filter_summary(state)
        )
        if poller.totals != self._drawn_totals:
            self._drawn_totals = poller.totals
            self.scores.show(partial(scores, poller))
        held = header_and_footer.held(state)
        self.held.set_class(held is not None, "-shown")
        self.held.show_line(held or (lambda _: Text()))
        is_news = state.prints_report or state.was_live or poller.run.status is not RunStatus.FINISHED
        self.ending.set_class(ended := is_news and not poller.run.live, "-shown")
        self.ending.show_line(partial(header_and_footer.ending, state) if ended else lambda _: Text())


class AttemptPanes:
    """These are the step pane, the tabs and the timeline. They are drawn again only when the step changes."""

    def __init__(self, state: RunViewState) -> None:
        self._state = state
        self.step, self.tabs = Pane("step", "panel"), Tabs(classes="panel")
        self.timeline, self.columns = Pane("timeline", "line"), Pane("columns", "line")
        self.steps = Pane("steps")
        self.narrow = False
        """On a narrow screen the step pane is a tab."""
        self._open_tabs: dict[str, str] = {}
        """The open tab is remembered for each kind of task."""
        self._drawn: StepView | None = None
        self._drawn_playback: object = None
        self._whole_goal = False

    def fit(self, screen: Size) -> None:
        self.narrow, self._drawn = screen.width < _WIDE, None
        zoomed = self._state.zoomed
        self.step.display = zoomed == "step" or not (self.narrow or zoomed)
        self.tabs.display = zoomed in (None, "tabs")
        self.columns.show_line(partial(step_columns, None))

    def tabs_of(self, step_view: StepView) -> tuple[list[str], str]:
        """Return the names of the tabs on offer, and that of the open one."""
        wanted, step = self._open_tabs.get(step_view.attempt.kind), step_view.step
        every = tab_names(step_view.attempt, narrow=self.narrow)
        names = [name for name in every if name == wanted or not is_empty(step_view, name)]
        # Until the user picks a tab, the diff gives way on the steps before the first edit.
        first = names[names[0] == "Diff" and not (step and step.diff)]
        return names, wanted if wanted in names else first

    @property
    def scrolled(self) -> Pane:
        """The pane that the keys of the open tab scroll."""
        return {"step": self.step, "steps": self.steps}.get(self._state.zoomed or "", self.tabs.pane)

    def toggle_goal(self, step_view: StepView) -> None:
        self._whole_goal, self._drawn = not self._whole_goal, None
        if self.narrow:
            self.open_tab(step_view, "Step")

    def open_tab(self, step_view: StepView, name: str) -> None:
        self._open_tabs[step_view.attempt.kind], self._drawn = name, None

    def draw(self) -> None:
        state, step_view = self._state, self._state.step_view
        if step_view is None:
            title = "Waiting for the first attempt…" if state.poller.run.live else "This run made no attempts"
            for pane in (self.step, self.tabs.pane):
                pane.show(lambda width, height: message(width, height, title))
            return
        playback = state.following, state.playing, state.speed, state.position, state.playhead
        if step_view is not self._drawn or playback != self._drawn_playback:
            self._drawn_playback = playback
            self.timeline.show_line(partial(timeline, state, state.following))
        for pane in (self.step, self.tabs.pane, self.steps):
            pane.highlight(state.sought)
        if step_view is not self._drawn:
            self._drawn, task = step_view, text.one_line(step_view.attempt.task, 60)
            step_view = replace(step_view, whole_goal=True) if self._whole_goal else step_view
            caption = Content(_caption(step_view) if state.zoomed else "")
            if caption.markup != (self.tabs.border_subtitle or ""):  # setting it repaints the panel
                self.tabs.border_subtitle = caption
            set_title(self.step, f"STEP {step_view.n} · {task}" if step_view.n else task)
            self.step.show(partial(step_pane, step_view), (step_view.attempt.id, step_view.n))
            self.columns.show_line(partial(step_columns, step_view))
            self.steps.show(partial(step_list, step_view), step_view.attempt.id)
            self.tabs.show(step_view, *self.tabs_of(step_view))


def _caption(step_view: StepView) -> str:
    """Name the task and the decision under a tab that has no step pane beside it."""
    words = text.one_line(step_view.attempt.task, 40)
    if step_view.step and (decided := step_view.step.decided):
        words += f" · ▶ {step_view.line(decided.operation, 30)} {step_view.line(decided.target or '', 60)}"
        words += f" {symbols.shares(decided)}"
    return words.strip()
