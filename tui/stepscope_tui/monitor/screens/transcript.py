"""This module shows a whole attempt as one scrolling text."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

from rich.text import Text
from textual import events
from textual.app import ComposeResult

from stepscope.store import queries
from stepscope_tui import text
from stepscope_tui.monitor.screens.base import bindings
from stepscope_tui.monitor.screens.input_dialogs import Prompt
from stepscope_tui.monitor.screens.stepping import SteppingScreen
from stepscope_tui.monitor.session import MonitorSession
from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline
from stepscope_tui.monitor.state.documents import step_text
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.state.transcript import Transcript
from stepscope_tui.monitor.views import flags, symbols, timeline, transcript
from stepscope_tui.monitor.views.header_and_footer import BRAND
from stepscope_tui.monitor.views.rows import Row, Rows, cell, clickable, made, spread, squeeze
from stepscope_tui.monitor.widgets.pane import Pane

_EVENTS_AT_ONCE = 600
"""A long attempt is read in parts of this many events, so that it opens and takes keys meanwhile."""
_GUTTER, _MAX_WIDTH, _WHEEL_ROWS = 2, 132, 3


class TranscriptScreen(SteppingScreen):
    """This screen scrolls through an attempt's reasoning, commands, output, edits and verdicts."""

    scopes = ("jumps", "transcript", "everywhere")
    BINDINGS = bindings(*scopes)

    def __init__(
        self,
        session: MonitorSession,
        attempt: AttemptTimeline,
        n: int | None,
        *,
        sought: str = "",
        on_close: Callable[[int], None] | None = None,
    ) -> None:
        """It opens on step `n`, or follows the end. `on_close` gets the step that the user leaves it on."""
        super().__init__(session)
        self._attempt, self._on_close, self._sought = attempt, on_close, sought
        self._run = session.store.run(attempt.run_id)
        attempt.live = self._run.live
        self.transcript = Transcript(attempt, n, transcript.part)
        self._drawn: StepView | None = None

    @classmethod
    def of(cls, session: MonitorSession, attempt_id: str) -> "TranscriptScreen":
        """Open an attempt that has ended at its start, and follow one that runs."""
        attempt = queries.attempt(session.store, attempt_id)
        if attempt.ended_at is None and session.store.run(attempt.run_id).live:
            return cls(session, AttemptTimeline(session.store, attempt_id), None)
        return cls(session, AttemptTimeline(session.store, attempt_id, _EVENTS_AT_ONCE), 1)

    def compose(self) -> ComposeResult:
        yield Pane("header", "bar")
        yield Pane("transcript")
        yield Pane("timeline", "line")
        yield Pane("footer", "bar")

    def poll(self) -> None:
        if self._attempt.view.summary.ended_at is None:
            self._run = self.session.store.refreshed(self._run)
            self._attempt.live = self._run.live
            self._attempt.catch_up(5 * _EVENTS_AT_ONCE)
        if self.in_view and self.transcript.step_view is not self._drawn:
            self.draw()

    @property
    def shown(self) -> list[StepView]:
        return [self.transcript.step_view]

    @property
    def n(self) -> int:
        return self.transcript.n

    def read_whole(self) -> None:
        self._attempt.catch_up()

    def action_go_to(self, n: int) -> None:
        if n > self.transcript.steps:
            self.read_whole()
        self.transcript.go_to(n)
        self.draw()

    def action_select(self, n: int) -> None:
        """A click selects a step, and a second one unfolds it."""
        if n == self.n:
            self.transcript.toggle()
        self.transcript.n, self.transcript.following = min(n, self.transcript.steps), False
        self.draw()

    def action_line_down(self, rows: int = 1) -> None:
        self.transcript.scroll(rows)
        self.draw()

    def action_line_up(self) -> None:
        self.action_line_down(-1)

    def action_screen_down(self) -> None:
        self.action_line_down(max(1, self.transcript.height - 2))

    def action_screen_up(self) -> None:
        self.action_line_down(-max(1, self.transcript.height - 2))

    def on_mouse_scroll_down(self, _event: events.MouseScrollDown) -> None:
        self.action_line_down(_WHEEL_ROWS)

    def on_mouse_scroll_up(self, _event: events.MouseScrollUp) -> None:
        self.action_line_down(-_WHEEL_ROWS)

    def action_last_step(self) -> None:
        self.read_whole()
        self.transcript.following = True
        self.draw()

    def action_next_failure(self, by: int = 1) -> None:
        self.read_whole()
        self.jump(self.transcript.step_view.failures, by, "No command has failed.")

    def action_previous_failure(self) -> None:
        self.action_next_failure(-1)

    def action_unfold(self) -> None:
        self.transcript.toggle()
        self.draw()

    def action_unfold_all(self) -> None:
        self.transcript.toggle_all()
        self.draw()

    def action_find(self) -> None:
        def typed(sought: str | None) -> None:
            if sought is not None:
                self._sought = sought
                self._find(self.n, 1) if sought else self.draw()

        self.app.push_screen(Prompt("FIND", "in this attempt, in any case", self._sought), typed)

    def action_find_next(self, by: int = 1) -> None:
        """Without a search, the marked steps stand in for its matches."""
        self.read_whole()
        if self._sought:
            self._find(self.n + by, by)
        else:
            self.jump(self.transcript.step_view.marked, by, "No step is marked.")

    def action_find_previous(self) -> None:
        self.action_find_next(-1)

    def action_copy(self) -> None:
        step_view = self.transcript.step_view
        whole = step_text(step_view, step_view.steps[self.n - 1]) if self.n else step_view.view.goal
        self.copy(f"step {self.n}" if self.n else "the task", step_view.masked(whole))

    def action_open(self) -> None:
        if self._on_close:
            self.action_back()
        else:
            self.session.navigator.open_attempt(self._attempt.id, self.n)

    def action_back(self) -> None:
        if self._on_close and not self.transcript.following:
            self._on_close(self.n)
        super().action_back()

    def _find(self, first: int, by: int) -> None:
        self.read_whole()
        step_view, sought = self.transcript.step_view, self._sought.casefold()
        every = range(1, len(step_view.steps) + 1)[::by]
        start = every.index(first) if first in every else 0
        for n in chain(every[start:], every[:start]):
            # Each step has a view of its own, since a view keeps every text that it has read.
            whole = step_text(replace(step_view), step_view.steps[n - 1])
            if sought in whole.casefold() and sought in step_view.masked(whole).casefold():
                self.transcript.reveal(n, lambda row: sought in made(row).plain.casefold())
                break
        else:
            self.say(f"“{self._sought}” is not in this attempt.", "warning")
        self.draw()

    def draw(self) -> None:
        self._drawn = self.transcript.step_view
        self.pane("transcript").highlight(self._sought)
        self.pane("transcript").show(self._rows)
        self.pane("header").show_line(self._header)
        self.pane("timeline").show_line(self._track)
        self.draw_footer()

    def _rows(self, width: int, height: int) -> Rows:
        window = self.transcript.window(max(20, min(width, _MAX_WIDTH) - _GUTTER), height)
        return Rows.of([self._row(n, row) for n, row in window])

    def _row(self, n: int, row: Row) -> Text:
        marked = Text.assemble(("▌ " if n == self.n else "  ", "accent"), made(row))
        return clickable(marked, f"screen.select({n})")

    def _header(self, width: int) -> Text:
        step_view = self.transcript.step_view
        attempt = step_view.attempt
        if not self._attempt.is_read:
            right = Text("reading…", "muted")
        elif step_view.running:
            right = Text(" ▶ FOLLOWING " if self.transcript.following else " ● LIVE ", "accent.chip")
        else:
            right = symbols.outcome(attempt)
        parts = [
            (4, BRAND),
            (0, Text(text.one_line(attempt.task, max(10, width // 3)), "text.bold")),
            (1, symbols.contestant(attempt, max(12, width // 4), style="accent")),
            (1, Text(f"#{attempt.repeat}" if attempt.repeat > 1 else "", "accent")),
            (2, Text(text.counted(len(step_view.edits), "edit") if step_view.edits else "", "good")),
            (2, Text(f"{len(step_view.failures):,} failed" if step_view.failures else "", "bad")),
            *((2, flags.signed(each)) for each in flags.latest_of_each(step_view.flags)),
            (3, Text(text.cost(attempt, running=step_view.running), "muted")),
        ]
        return spread(squeeze(parts, width - right.cell_len - 2), right, width)

    def _track(self, width: int) -> Text:
        step_view = self.transcript.step_view.at(self.n)
        here = timeline.where(step_view)
        left = cell(here, max(11, here.cell_len + 1))
        return left + timeline.track(step_view, width - left.cell_len)
