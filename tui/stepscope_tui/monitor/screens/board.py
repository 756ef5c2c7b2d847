"""This module defines the board, which has a line for each attempt of a run, and steers many at once."""

import time
from collections.abc import Iterable
from functools import partial
from typing import Literal

from rich.text import Text
from textual import events, on, work
from textual.app import ComposeResult

from stepscope.attempt.steering import SteeringCommand
from stepscope.errors import BadInput
from stepscope.kinds.registry import traits_of
from stepscope.log.summary import AttemptSummary
from stepscope_tui import text
from stepscope_tui.monitor.screens.base import StoreScreen, bindings
from stepscope_tui.monitor.screens.dialogs import Confirm
from stepscope_tui.monitor.screens.input_dialogs import Prompt
from stepscope_tui.monitor.screens.report import ReportScreen
from stepscope_tui.monitor.session import MonitorSession
from stepscope_tui.monitor.state import filters
from stepscope_tui.monitor.state.board import ORDERS
from stepscope_tui.monitor.state.run_view import RunViewState
from stepscope_tui.monitor.views import board, header_and_footer
from stepscope_tui.monitor.views.board_columns import BoardColumns
from stepscope_tui.monitor.views.rows import heading
from stepscope_tui.monitor.widgets.pane import Pane


class BoardScreen(StoreScreen):
    """This screen lies over a run's own, and polls in its place at a slower rate."""

    scopes = ("board", "everywhere")
    BINDINGS = bindings(*scopes)
    poll_seconds = 0.5

    def __init__(self, session: MonitorSession, state: RunViewState) -> None:
        super().__init__(session)
        self.state, self.board, self._poller = state, state.board, state.poller
        self._drawn: board.DrawnLines = {}
        self._measured: tuple[object, BoardColumns] | None = None
        self.board.refresh()
        state.is_under_board = True

    def compose(self) -> ComposeResult:
        yield Pane("header", "bar")
        yield Pane("pulse", "bar")
        yield Pane("headings", "line")
        yield Pane("lines")
        yield Pane("rule", "line")
        yield Pane("selected", "line")
        yield Pane("ending", "line")
        yield Pane("footer", "bar")

    @on(events.Mount)
    @on(events.Resize)
    def _fit(self) -> None:
        self.draw()

    def poll(self) -> None:
        try:
            changed = self.state.poll()
        except BadInput:
            self.state.is_under_board = False  # The screen beneath must find that the run is gone, too.
            raise
        # Files may be followed for days, so quiet ones are listed again only every 1 to 15 seconds.
        pause = min(0.95 + len(self.board.entries) / 200, 15)
        rests = self._poller.is_import and time.time() - self.board.now < pause
        if self.in_view and (changed or (self._poller.run.live and not rests)):
            self._relist()

    def on_screen_resume(self) -> None:
        self.board.refresh()

    def draw(self) -> None:
        poller, ending = self._poller, self.pane("ending")
        self.pane("header").show_line(partial(header_and_footer.header, poller))
        self.pane("pulse").show_line(partial(board.pulse, self.board))
        self.pane("headings").show_line(partial(board.headings, self.board, self._columns))
        ending.set_class(ended := self.state.was_live and not poller.run.live, "-shown")
        ending.show_line(partial(header_and_footer.ending, self.state) if ended else lambda _: Text())
        self._draw_selection()

    def _draw_selection(self) -> None:
        self.pane("lines").show(partial(board.lines, self.board, self._columns, self._drawn))
        self.pane("rule").show_line(partial(heading, " BOARD", note=f"{board.title(self.board)} "))
        self.pane("selected").show(partial(board.detail, self.board))
        self.draw_footer()

    @property
    def _columns(self) -> BoardColumns:
        """They are measured again only for a new width or contestant, so that nothing shifts."""
        poller, width = self._poller, self.app.size.width - 1
        basis = width, len(poller.players), poller.run.planned, (has_tokens := self.board.has_tokens)
        if self._measured is None or self._measured[0] != basis:
            self._measured = (
                basis,
                BoardColumns.of([*poller.sample, *poller.running], width, has_tokens=has_tokens),
            )
        return self._measured[1]

    def _relist(self) -> None:
        self.board.refresh()
        self.draw()

    @property
    def has_attempt(self) -> bool:
        return bool(self.board.entries)

    @property
    def is_live(self) -> bool:
        return self._poller.run.live

    @property
    def has_marked(self) -> bool:
        return len(self.board.marked) > 1

    @property
    def can_cancel(self) -> bool:
        return bool(self._steerable())

    def action_down(self) -> None:
        self._select(self.board.index + 1)

    def action_up(self) -> None:
        self._select(self.board.index - 1)

    def action_screen_down(self) -> None:
        self._select(self.board.index + self.pane("lines").size.height)

    def action_screen_up(self) -> None:
        self._select(self.board.index - self.pane("lines").size.height)

    def action_start(self) -> None:
        self._select(0)

    def action_end(self) -> None:
        self._select(len(self.board.entries))

    def action_click(self, index: int) -> None:
        if index == self.board.index:
            self.action_open()
        else:
            self._select(index)

    def action_open(self) -> None:
        if entry := self.board.selected:
            self.board.select(self.board.index)
            self.state.reveal(entry.attempt.id)
            self.state.go_live()
            self.state.following = False
            self._leave(returns=True)

    def action_transcript(self) -> None:
        if entry := self.board.selected:
            self.board.select(self.board.index)
            self.session.navigator.open_transcript(entry.attempt.id)

    def action_filter(self) -> None:
        before = self.board.query
        hint = "such as: loop   is:flagged   phase:command   model:haiku -passed"
        prompt = Prompt("FILTER", hint, before, on_change=self._filter)
        self.app.push_screen(prompt, lambda query: self._filter(before if query is None else query))

    def action_sort(self) -> None:
        self.board.order = filters.after(self.board.order, ORDERS)
        self._relist()

    def action_mark(self) -> None:
        if entry := self.board.selected:
            self.board.marked ^= {entry.attempt.id}
            self.action_down()

    def action_mark_all(self) -> None:
        listed = {entry.attempt.id for entry in self.board.entries}
        self.board.marked = set() if listed <= self.board.marked else listed
        self._draw_selection()

    def action_compare(self) -> None:
        self.session.navigator.compare([entry.attempt.id for entry in self.board.chosen])

    def action_hold(self) -> None:
        name, attempts = self._hold_or_release()
        self._send(SteeringCommand(name=name, attempt_id=each.id) for each in attempts)

    def _hold_or_release(self) -> tuple[Literal["hold", "release"], list[AttemptSummary]]:
        attempts = [each for each in self._steerable() if traits_of(each.kind).holdable]
        free = [each for each in attempts if not (each.held or self._poller.holding(each.id))]
        return ("release", attempts) if attempts and not free else ("hold", free)

    def footer_words(self) -> dict[str, str]:
        return {"hold": self._hold_or_release()[0]}

    def action_hold_all(self) -> None:
        self._send([SteeringCommand(name="release" if self._poller.holding() else "hold")])

    @work
    async def action_cancel(self) -> None:
        """The attempts are fixed before the question, since the lines move while it is asked."""
        if not (attempts := self._steerable()):
            return
        named = [f"{each.task}#{each.repeat} ({text.contestant(each)})" for each in attempts[:3]]
        rest = f" and {len(attempts) - 3} more" if attempts[3:] else ""
        question = f"Cancel {text.counted(len(attempts), 'attempt')}: {', '.join(named)}{rest}?"
        detail = "Each ends as invalid, and so leaves the pass rate. The rest of the run goes on."
        if await self.app.push_screen_wait(Confirm("CANCEL", question, detail)):
            self.board.marked.clear()
            self._send(SteeringCommand(name="cancel", attempt_id=each.id) for each in attempts)

    def action_report(self) -> None:
        self.app.push_screen(ReportScreen(self.session, self._poller))

    def action_stop(self) -> None:
        self.session.navigator.ask_about_run(self._poller.run.id, then=self.app.exit)

    def action_back(self) -> None:
        if self.board.query or self.board.marked:
            self.board.marked.clear()
            self._filter("")
        else:
            self.action_close()

    def action_close(self) -> None:
        self._leave(returns=False)

    def _leave(self, *, returns: bool) -> None:
        self.state.is_under_board, self.state.returns_to_board = False, returns
        self.session.navigator.go_back()

    def _select(self, index: int) -> None:
        self.board.select(index)
        self._draw_selection()

    def _filter(self, query: str) -> None:
        self.board.query = query.strip()
        self._relist()

    def _steerable(self) -> list[AttemptSummary]:
        return [
            each.attempt for each in self.board.chosen if each.activity and not each.attempt.imported_from
        ]

    def _send(self, commands: Iterable[SteeringCommand]) -> None:
        self.board.select(self.board.index)  # The cursor goes with an attempt that a hold moves up.
        self.write("The run cannot be steered", lambda store: store.send(self._poller.run.id, *commands))
        self.poll()
