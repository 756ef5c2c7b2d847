"""This module shows a run's report, as `stepscope report` gives it."""

import asyncio
from functools import partial

from textual import work
from textual.app import ComposeResult
from textual.containers import VerticalScroll

from stepscope.analysis.records import Report
from stepscope.store.reader import StoredRun, StoreReader
from stepscope_tui.monitor.screens.base import REFUSALS, StoreScreen, bindings, set_title
from stepscope_tui.monitor.session import MonitorSession
from stepscope_tui.monitor.state.run_poller import RunPoller
from stepscope_tui.monitor.views import header_and_footer
from stepscope_tui.monitor.views.report import report_rows
from stepscope_tui.monitor.views.rows import message
from stepscope_tui.monitor.widgets.pane import Pane
from stepscope_tui.monitor.widgets.text_block import TextBlock


class ReportScreen(StoreScreen):
    """This screen works the report out in a thread, and again whenever more attempts have ended."""

    scopes = ("report", "everywhere")
    BINDINGS = bindings(*scopes)
    poll_seconds = 0.5

    def __init__(
        self,
        session: MonitorSession,
        poller: RunPoller,
        *,
        polls: bool = False,
        before: StoredRun | None = None,
    ) -> None:
        """`polls` is for a poller that no screen beneath keeps up to date. `before` is a run to compare."""
        super().__init__(session)
        self._poller, self._polls, self._before = poller, polls, before
        self._reported: object = None
        self._busy = False
        self._text = TextBlock(lambda width, height: message(width, height, "Working it out…"))
        self._scroll = VerticalScroll(self._text, id="report", classes="panel", can_focus=False)

    def compose(self) -> ComposeResult:
        yield Pane("header", "bar")
        set_title(self._scroll, "REPORT")
        yield self._scroll
        yield Pane("footer", "bar")

    def poll(self) -> None:
        if self._polls:
            self._poller.update(self.session.store.run(self._poller.run.id))
        if self.in_view:
            self.draw()

    def action_down(self) -> None:
        self._scroll_by(1)

    def action_up(self) -> None:
        self._scroll_by(-1)

    def action_screen_down(self) -> None:
        self._scroll_by(self._scroll.size.height)

    def action_screen_up(self) -> None:
        self._scroll_by(-self._scroll.size.height)

    def draw(self) -> None:
        self.pane("header").show_line(partial(header_and_footer.header, self._poller))
        self.draw_footer()
        if not self._busy and (state := (self._poller.totals.ended, self._poller.run)) != self._reported:
            self._reported, self._busy = state, True
            self._report()

    def _scroll_by(self, rows: int) -> None:
        self._scroll.scroll_relative(y=rows, animate=False, immediate=True)

    @work
    async def _report(self) -> None:
        try:
            self._text.show(partial(report_rows, await asyncio.to_thread(self._analyse)))
        except REFUSALS as error:
            self.say(f"There is no report: {error}", "error")
        self._busy = False

    def _analyse(self) -> Report:
        from stepscope.analysis.report import report  # its statistics are slow to import

        with StoreReader(self._poller.path) as store:  # a connection belongs to one thread
            return report(store, [*filter(None, [self._before]), self._poller.run])
