"""The panes of a run, and what is drawn in each."""

import time
from functools import partial

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from stepscope.log.outcomes import RunStatus
from stepscope_tui import text
from stepscope_tui.monitor.screens.base import set_title
from stepscope_tui.monitor.screens.playback import PlayingScreen
from stepscope_tui.monitor.state.run_view import RunViewState
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.state.totals import Totals
from stepscope_tui.monitor.views import header_and_footer
from stepscope_tui.monitor.views.attempts import Columns, Drawn, attempt_list, scores, sifted
from stepscope_tui.monitor.views.rows import message
from stepscope_tui.monitor.views.step import step_pane
from stepscope_tui.monitor.views.timeline import step_columns, step_list, timeline
from stepscope_tui.monitor.widgets.pane import Pane
from stepscope_tui.monitor.widgets.tabs import Tabs, tab_names

_WIDE, _TALL = 120, 32
"""The least columns for three panes, and the least rows for the lines under the timeline."""
_FRAME = 3
"""A list's border and scroll bar."""
_RUN_SECONDS = 0.18
"""Polling redraws the header and the lists every second time, and the step shown every time."""


class RunLayout(PlayingScreen):
    def __init__(self, watch: RunViewState, *, reports: bool = False) -> None:
        super().__init__()
        self.run_watch = self.player = watch
        self._reports = reports
        self._columns = Columns.of(watch.poller.sample)
        self._rows: Drawn = {}
        self._run_drawn_at, self._run_stale = 0.0, False
        self._transport: object = None
        self._open_tabs: dict[str, str] = {}
        """By kind of task."""
        self._drawn_moment: StepView | None = None
        self._drawn_totals: Totals | None = None
        self._announced: set[tuple[str, int]] = set()

    def compose(self) -> ComposeResult:
        yield Pane("header", "bar")
        yield Pane("held", "line")
        with Horizontal(id="body"):
            with Vertical(id="left"):
                yield Pane("attempts", "panel")
                yield Pane("scores", "panel")
            yield Pane("step", "panel")
            yield Tabs(classes="panel")
        with Vertical(id="history", classes="panel") as history:
            history.border_title = "TIMELINE"
            yield Pane("timeline", "line")
            yield Pane("columns", "line")
            yield Pane("steps")
        yield Pane("ending", "line")
        yield Pane("footer", "bar")

    @on(events.Mount)
    @on(events.Resize)
    def _fit(self) -> None:
        width, height = self.app.size
        self.set_class(width < _WIDE, "-narrow")
        self.set_class(height < _TALL, "-short")
        one_row = self._columns.width + _FRAME
        self.get_widget_by_id("left").styles.width = (
            one_row if one_row <= width * 0.38 else 28 if width < 100 else 34
        )
        self.pane("scores").styles.height = min(len(self.run_watch.poller.contestants), height // 6) + 2
        set_title(self.pane("scores"), "CONTESTANTS")
        self.pane("columns").show_line(partial(step_columns, None))
        self._drawn_moment = None
        self.draw()

    @property
    def has_attempt(self) -> bool:
        return bool(self.run_watch.reels)

    @property
    def is_live(self) -> bool:
        return self.run_watch.poller.run.live

    @property
    def moment(self) -> StepView:
        """For actions that need an attempt."""
        assert self.run_watch.moment
        return self.run_watch.moment

    def on_pane_wheeled(self) -> None:
        self.moved()

    def poll(self) -> None:
        watch = self.run_watch
        if watch.still:
            return
        shown = watch.index
        self._run_stale |= watch.poll() or self.is_live
        if self._run_stale and self.in_view:
            if watch.index != shown or time.monotonic() - self._run_drawn_at >= _RUN_SECONDS:
                self._draw_run()
            self.draw_attempt()
        for notice in watch.notices():
            self.say(notice, "warning")
        for attempt in watch.poller.held:
            if not watch.poller.holding(attempt.id) and (attempt.id, attempt.steps) not in self._announced:
                self._announced.add((attempt.id, attempt.steps))
                self.app.bell()
                if not self.in_view:  # and so the banner is out of sight
                    self.say(f"{attempt.task} is held at step {attempt.steps}, and waits for you.", "warning")

    def moved(self) -> None:
        self.run_watch.following = False
        self.draw()

    def action_go_to(self, n: int) -> None:
        """A step changes nothing in the lists, which are left to the next poll."""
        self.run_watch.go_to(n)
        self.run_watch.following, self._run_stale = False, True
        self.draw_attempt()

    def tabs(self) -> tuple[list[str], str]:
        """Those on offer, and the open one."""
        kind = self.moment.attempt.kind
        names = tab_names(self.moment.attempt, narrow=self.has_class("-narrow"))
        return names, self._open_tabs[kind] if self._open_tabs.get(kind) in names else names[0]

    def action_open_tab(self, name: str) -> None:
        self._open_tabs[self.moment.attempt.kind], self._drawn_moment = name, None
        self.moved()

    def draw(self) -> None:
        self._draw_run()
        self.draw_attempt()

    def draw_attempt(self) -> None:
        self.draw_footer()
        watch, moment = self.run_watch, self.run_watch.moment
        if moment is None:
            title = "Waiting for the first attempt…" if self.is_live else "This run made no attempts"
            for name in ("step", "tab"):
                self.pane(name).show(lambda width, height: message(width, height, title))
            return
        transport = watch.following, watch.playing, watch.speed, watch.position, watch.playhead
        if moment is not self._drawn_moment or transport != self._transport:
            self._transport = transport
            self.pane("timeline").show_line(partial(timeline, watch, watch.following))
        for name in ("step", "tab", "steps"):
            self.pane(name).highlight(watch.sought)
        if moment is not self._drawn_moment:
            self._drawn_moment, task = moment, text.one_line(moment.attempt.task, 60)
            set_title(self.pane("step"), f"STEP {moment.n} · {task}" if moment.n else task)
            self.pane("step").show(partial(step_pane, moment), (moment.attempt.id, moment.n))
            self.pane("columns").show_line(partial(step_columns, moment))
            self.pane("steps").show(partial(step_list, moment), moment.attempt.id)
            self.query_one(Tabs).show(moment, *self.tabs())

    def _draw_run(self) -> None:
        watch, poller = self.run_watch, self.run_watch.poller
        self._run_drawn_at, self._run_stale = time.monotonic(), False
        self.pane("header").show_line(partial(header_and_footer.header, poller))
        self.pane("attempts").show(partial(attempt_list, watch, self._columns, self._rows))
        running = len(poller.running)
        set_title(
            self.pane("attempts"), f"ATTEMPTS · {running} running" if running else "ATTEMPTS", sifted(watch)
        )
        if poller.totals != self._drawn_totals:
            self._drawn_totals = poller.totals
            self.pane("scores").show(partial(scores, poller))
        held = header_and_footer.held(watch)
        self.set_class(held is not None, "-held")
        self.pane("held").show_line(held or (lambda _: Text()))
        news = self._reports or watch.was_live or poller.run.status is not RunStatus.FINISHED
        self.set_class(ended := news and not self.is_live, "-ended")
        self.pane("ending").show_line(
            partial(header_and_footer.ending, poller, reports=self._reports) if ended else lambda _: Text()
        )
