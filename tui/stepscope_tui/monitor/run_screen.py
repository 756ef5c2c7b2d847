"""One run: its attempts, the selected step, and the timeline."""

from functools import partial

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from stepscope.outcomes import RunStatus
from stepscope_tui import text
from stepscope_tui.monitor.base import StoreScreen, bindings
from stepscope_tui.monitor.pane import Pane
from stepscope_tui.monitor.state.feed import Totals
from stepscope_tui.monitor.state.moment import Moment
from stepscope_tui.monitor.state.watch import Watch
from stepscope_tui.monitor.tabs import Tabs, tab_names
from stepscope_tui.monitor.views import bars, marks
from stepscope_tui.monitor.views.attempts import Columns, attempt_list, scores
from stepscope_tui.monitor.views.sheet import message
from stepscope_tui.monitor.views.step import step_pane
from stepscope_tui.monitor.views.timeline import step_columns, step_list, timeline

_WIDE, _TALL = 120, 32
"""The least columns for three panes, and the least rows for the lines under the timeline."""
_FRAME = 3
"""A list's border and scroll bar."""


class RunScreen(StoreScreen):
    BINDINGS = bindings("run") + bindings("everywhere")
    scope = "run"
    poll_seconds = 0.1

    def __init__(self, watch: Watch, *, reports: bool = False, from_list: bool = False) -> None:
        super().__init__()
        self.run_watch, self._reports, self._from_list = watch, reports, from_list
        self._columns = Columns.of(watch.listed)
        self._open_tabs: dict[str, str] = {}
        """By kind of task."""
        self._drawn_moment: Moment | None = None
        self._drawn_totals: Totals | None = None

    def compose(self) -> ComposeResult:
        yield Pane("header", "bar")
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
            one_row if one_row <= width * 0.36 else 28 if width < 100 else 34
        )
        self._pane("scores").styles.height = min(len(self.run_watch.feed.contestants), height // 6) + 2
        _entitle(self._pane("scores"), "CONTESTANTS")
        self._pane("columns").show_line(step_columns)
        self._draw(everything=True)

    def on_pane_wheeled(self) -> None:
        self._take_over()

    def poll(self) -> None:
        watch = self.run_watch
        if watch.poll() or watch.feed.run.live:
            self._draw()
        for notice in watch.notices():
            self.notify(text.one_line(notice), severity="warning", timeout=8, markup=False)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        watch, moment = self.run_watch, self.run_watch.moment
        match action:
            case "back":
                return self._from_list
            case "stop":
                return watch.feed.run.live
            case "live":
                return watch.feed.run.live and not watch.following
            case "next_attempt" | "previous_attempt":
                return len(watch.attempts) > 1
            case "next_trouble" | "previous_trouble":
                return bool(self._troubled())
            case "previous_step" | "next_step" | "first_step" | "last_step":
                return moment is not None and (moment.running or bool(moment.steps))
            case "scroll_step_down" | "scroll_step_up":
                return moment is not None and not self.has_class("-narrow")
            case "next_tab" | "previous_tab" | "scroll_tab_down" | "scroll_tab_up":
                return moment is not None
        return True

    def action_select(self, index: int) -> None:
        self.run_watch.select_index(index)
        self._take_over()

    def action_next_attempt(self) -> None:
        self.action_select(self.run_watch.index + 1)

    def action_previous_attempt(self) -> None:
        self.action_select(self.run_watch.index - 1)

    def action_go_to(self, n: int) -> None:
        self.run_watch.go_to(n)
        self._take_over()

    def action_next_step(self) -> None:
        self.action_go_to(self._moment.n + 1)

    def action_previous_step(self) -> None:
        self.action_go_to(self._moment.n - 1)

    def action_first_step(self) -> None:
        self.action_go_to(1)

    def action_last_step(self) -> None:
        self.action_go_to(len(self._moment.steps))

    def action_next_trouble(self) -> None:
        troubled = self._troubled()
        self.action_go_to(next((n for n in troubled if n > self._moment.n), troubled[0]))

    def action_previous_trouble(self) -> None:
        troubled = self._troubled()
        self.action_go_to(next((n for n in reversed(troubled) if n < self._moment.n), troubled[-1]))

    def action_live(self) -> None:
        self.run_watch.go_live()
        self._draw()

    def action_open_tab(self, name: str) -> None:
        self._open_tabs[self._moment.attempt.kind] = name
        self.run_watch.following = False
        self._draw(everything=True)

    def action_next_tab(self, by: int = 1) -> None:
        names, name = self._tabs()
        self.action_open_tab(names[(names.index(name) + by) % len(names)])

    def action_previous_tab(self) -> None:
        self.action_next_tab(-1)

    def action_scroll_tab_down(self) -> None:
        self._turn("tab", 1)

    def action_scroll_tab_up(self) -> None:
        self._turn("tab", -1)

    def action_scroll_step_down(self) -> None:
        self._turn("step", 1)

    def action_scroll_step_up(self) -> None:
        self._turn("step", -1)

    async def action_stop(self) -> None:
        await self.run_action("app.ask_about_run")

    def action_back(self) -> None:
        self.dismiss()

    @property
    def _moment(self) -> Moment:
        """For actions that `check_action` allows only with an attempt selected."""
        assert self.run_watch.moment
        return self.run_watch.moment

    def _pane(self, name: str) -> Pane:
        return self.get_widget_by_id(name, Pane)

    def _troubled(self) -> list[int]:
        moment = self.run_watch.moment
        return [step.n for step in moment.steps if marks.trouble(step)] if moment else []

    def _tabs(self) -> tuple[list[str], str]:
        """Those on offer, and the open one."""
        kind = self._moment.attempt.kind
        names = tab_names(kind, narrow=self.has_class("-narrow"))
        return names, self._open_tabs[kind] if self._open_tabs.get(kind) in names else names[0]

    def _turn(self, pane: str, direction: int) -> None:
        self._pane(pane).turn(direction)
        self._take_over()

    def _take_over(self) -> None:
        self.run_watch.following = False
        self._draw()

    def _draw(self, *, everything: bool = False) -> None:
        watch, moment, feed = self.run_watch, self.run_watch.moment, self.run_watch.feed
        self._pane("header").show_line(partial(bars.header, feed))
        attempts = self._pane("attempts")
        attempts.show(partial(attempt_list, watch, self._columns))
        if everything or feed.totals != self._drawn_totals:
            self._drawn_totals = feed.totals
            self._pane("scores").show(partial(scores, feed))
        running = sum(map(watch.running, watch.attempts))
        _entitle(attempts, f"ATTEMPTS · {running} running" if running else "ATTEMPTS")
        news = self._reports or watch.was_live or feed.run.status is not RunStatus.FINISHED
        self.set_class(ended := news and not feed.run.live, "-ended")
        self._pane("ending").show_line(
            partial(bars.ending, feed, reports=self._reports) if ended else lambda _: Text()
        )
        self.draw_footer()
        if moment is None:
            title = "Waiting for the first attempt…" if feed.run.live else "This run made no attempts"
            for name in ("step", "tab"):
                self._pane(name).show(lambda width, height: message(width, height, title))
            return
        self._pane("timeline").show_line(partial(timeline, moment, watch.following))
        if everything or moment is not self._drawn_moment:
            self._drawn_moment, task = moment, text.one_line(moment.attempt.task, 60)
            _entitle(self._pane("step"), f"STEP {moment.n} · {task}" if moment.n else task)
            self._pane("step").show(partial(step_pane, moment), (moment.attempt.id, moment.n))
            self._pane("steps").show(partial(step_list, moment), moment.attempt.id)
            self.query_one(Tabs).show(moment, *self._tabs())


def _entitle(pane: Pane, title: str) -> None:
    # Setting a title repaints the whole pane, and a plain string would be read as markup.
    if pane.border_title != Content(title).markup:
        pane.border_title = Content(title)
