"""This module defines the screen that lists every run in the store."""

import asyncio
from functools import partial

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Vertical

from stepscope.store import delete_and_copy, queries
from stepscope.store.reader import StoredRun
from stepscope_tui import text
from stepscope_tui.monitor.screens.base import REFUSALS, StoreScreen, bindings, set_title
from stepscope_tui.monitor.screens.dialogs import Confirm
from stepscope_tui.monitor.screens.grid import GridScreen
from stepscope_tui.monitor.screens.hits import search_every_run
from stepscope_tui.monitor.screens.input_dialogs import Option, Picker, Prompt
from stepscope_tui.monitor.screens.report import ReportScreen
from stepscope_tui.monitor.session import MonitorSession
from stepscope_tui.monitor.state import filters
from stepscope_tui.monitor.state.run_poller import RunPoller
from stepscope_tui.monitor.views.header_and_footer import BRAND
from stepscope_tui.monitor.views.rows import spread
from stepscope_tui.monitor.views.runs import name_widths, no_runs, run_columns, run_row
from stepscope_tui.monitor.widgets.pane import Pane
from stepscope_tui.monitor.widgets.row_list import RowList
from stepscope_tui.monitor.widgets.text_block import TextBlock


class RunsScreen(StoreScreen):
    """This screen lists the runs, and opens, filters and deletes them."""

    scopes = ("runs", "everywhere")
    BINDINGS = bindings(*scopes)
    poll_seconds = 0.5

    def __init__(self, session: MonitorSession) -> None:
        super().__init__(session)
        self._all: list[StoredRun] = []
        self._runs: list[StoredRun] = []
        """Those that pass the filter, in the chosen order."""
        self._pollers: dict[str, RunPoller] = {}
        self._selected, self._query, self._order = 0, "", "newest"
        self._longest = name_widths([])
        self._listed: object = None
        self._list, self._columns = RowList("runs"), TextBlock(id="run-columns")
        self._empty = TextBlock(id="no-runs")
        self._read()

    def compose(self) -> ComposeResult:
        yield Pane("header", "bar")
        with Vertical(id="catalogue", classes="panel"):
            yield self._columns
            yield self._list
            yield self._empty
        yield Pane("footer", "bar")

    def poll(self) -> None:
        if self.in_view and self._state() != self._listed:
            self.draw()

    @property
    def has_run(self) -> bool:
        return bool(self._runs)

    @property
    def has_runs(self) -> bool:
        return bool(self._all)

    @property
    def has_others(self) -> bool:
        return len(self._runs) > 1

    @property
    def has_rival(self) -> bool:
        return self.has_run and len(self._all) > 1

    @property
    def is_filtered(self) -> bool:
        return bool(self._query)

    def action_next_run(self, by: int = 1) -> None:
        self._selected = max(0, min(self._selected + by, len(self._runs) - 1))
        self._list.select(self._selected)

    def action_previous_run(self) -> None:
        self.action_next_run(-1)

    def on_option_list_option_selected(self, event: RowList.OptionSelected) -> None:
        self._selected = min(event.option_index, len(self._runs) - 1)
        if self._runs:
            self.action_open()

    def action_open(self) -> None:
        self.session.navigator.open_run(self._runs[self._selected].id)

    def action_results(self) -> None:
        poller = RunPoller(self.session.store, self._runs[self._selected])
        self.app.push_screen(
            GridScreen(self.session, poller, self.session.navigator.open_attempt, polls=True)
        )

    def action_report(self) -> None:
        self.app.push_screen(
            ReportScreen(self.session, RunPoller(self.session.store, self._runs[self._selected]), polls=True)
        )

    @work
    async def action_compare(self) -> None:
        def row(other: StoredRun, _width: int) -> Text:
            return Text(text.one_line(f"{other.id} {other.name or ''} · {other.suite}"))

        run = self._runs[self._selected]
        options = [Option(other, partial(row, other)) for other in self._all if other.id != run.id]
        note = text.one_line(f"Compare {run.name or run.id} with which run?")
        if other := await self.app.push_screen_wait(Picker("COMPARE RUNS", note, options)):
            first, second = sorted((run, other), key=lambda each: each.started_at)
            poller = RunPoller(self.session.store, second)
            self.app.push_screen(ReportScreen(self.session, poller, polls=True, before=first))

    def action_filter(self) -> None:
        before = self._query
        prompt = Prompt(
            "FILTER", "such as: live   suite:demo   model:jev   -finished", before, on_change=self._filter
        )
        self.app.push_screen(prompt, lambda query: self._filter(before if query is None else query))

    def action_search_all(self) -> None:
        self.run_worker(search_every_run(self))

    def action_unfilter(self) -> None:
        self._filter("")

    def action_sort(self) -> None:
        self._order = filters.after(self._order, filters.RUN_ORDERS)
        self.draw()

    @work
    async def action_delete(self) -> None:
        run = self._runs[self._selected]
        if run.live:
            self.say("A live run cannot be deleted. Open it and stop it with S.", "warning")
            return
        attempts = text.counted(len(self._poller(run).attempts), "attempt")
        question = f"Delete run {run.name or run.id} of {run.suite}, with {attempts}?"
        if await self.app.push_screen_wait(Confirm("DELETE", question, "This cannot be undone.")):
            try:
                await asyncio.to_thread(delete_and_copy.delete, self.session.db, run.id)
            except REFUSALS as error:
                self.say(f"The run was not deleted: {error}", "error")
                return
            self.say(f"Run {run.id} is deleted.")
            self.draw()

    def _filter(self, query: str) -> None:
        self._query = query.strip()
        self.draw()

    def _state(self) -> object:
        """This differs once anyone has written to the store. An engine may die without doing so."""
        if not self.session.has_store or any(run.live for run in self._all):
            return object()
        return queries.change_counter(self.session.store)

    def _read(self) -> None:
        """A store that does not exist yet is waited for."""
        selected = self._runs[self._selected].id if self._runs else self.session.last_run
        if (state := self._state()) != self._listed:
            self._listed, self._all = state, self.session.store.runs() if self.session.has_store else []
        runs = self._all
        if self._query:
            runs = [
                run for run in runs if filters.matches(self._query, filters.run_fields(self._poller(run)))
            ]
        if self._order != "newest":
            runs = sorted(runs, key=lambda run: filters.RUN_ORDERS[self._order](self._poller(run)))
        near = max(0, min(self._selected, len(runs) - 1))
        self._runs, self._longest = runs, name_widths(runs)
        self._selected = next((index for index, run in enumerate(runs) if run.id == selected), near)

    def _poller(self, run: StoredRun) -> RunPoller:
        """A poller is made only for a run that comes into view."""
        if run.id not in self._pollers:
            self._pollers[run.id] = RunPoller(self.session.store, run)
        elif run.live or run != self._pollers[run.id].run:
            self._pollers[run.id].update(run)
        return self._pollers[run.id]

    def _row(self, index: int, width: int) -> Text:
        return run_row(self._poller(self._runs[index]), self._longest, width)

    def draw(self) -> None:
        self._read()
        live = sum(run.live for run in self._all)
        title = Text.assemble(BRAND, "   ", (text.one_line(self.session.db.name), "muted"))
        tally = Text.assemble(
            (f"● {live} live   " if live else "", "accent.bold"), text.counted(len(self._all), "run")
        )
        subtitle = [
            f"/{text.one_line(self._query, 40)}" if self._query else "",
            f"by {self._order}" * bool(self._all),
        ]
        set_title(self.get_widget_by_id("catalogue"), "RUNS", " · ".join(filter(None, subtitle)))
        self.pane("header").show_line(partial(spread, title, tally))
        self.set_class(not self._runs, "-empty")
        self._columns.show_line(partial(run_columns, self._longest))
        self._list.show(len(self._runs), self._row, self._selected)
        self._empty.show(partial(no_runs, self.is_filtered))
        self.draw_footer()
