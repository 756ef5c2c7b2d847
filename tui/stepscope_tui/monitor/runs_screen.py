"""Every run in the store, newest first."""

from functools import partial
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from stepscope.store.reader import Run, Store
from stepscope_tui import text
from stepscope_tui.monitor.base import StoreScreen, bindings
from stepscope_tui.monitor.pane import Pane
from stepscope_tui.monitor.run_screen import RunScreen
from stepscope_tui.monitor.state.feed import Feed
from stepscope_tui.monitor.state.watch import Watch
from stepscope_tui.monitor.views.bars import BRAND
from stepscope_tui.monitor.views.runs import run_columns, run_list
from stepscope_tui.monitor.views.sheet import spread


class RunsScreen(StoreScreen):
    BINDINGS = bindings("runs") + bindings("everywhere")
    scope = "runs"
    poll_seconds = 0.5

    def __init__(self, db: Path) -> None:
        super().__init__()
        self._db = db
        self._store: Store | None = None
        self._runs: list[Run] = []
        self._feeds: dict[str, Feed] = {}
        self._selected = 0
        self.last_opened: str | None = None
        self._read()

    def compose(self) -> ComposeResult:
        yield Pane("header", "bar")
        with Vertical(id="catalogue", classes="panel") as panel:
            panel.border_title = "RUNS"
            yield Pane("columns", "line")
            yield Pane("runs")
        yield Pane("footer", "bar")

    def on_screen_resume(self) -> None:
        self._draw()

    def on_unmount(self) -> None:
        if self._store:
            self._store.db.close()

    def poll(self) -> None:
        self._read()
        self._draw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return len(self._runs) >= {"open": 1, "next_run": 2, "previous_run": 2}.get(action, 0)

    def action_next_run(self, by: int = 1) -> None:
        self._selected = max(0, min(self._selected + by, len(self._runs) - 1))
        self._draw()

    def action_previous_run(self) -> None:
        self.action_next_run(-1)

    def action_open(self, index: int | None = None) -> None:
        assert self._store
        self._selected = self._selected if index is None else index
        self.last_opened = self._runs[self._selected].id
        self.app.push_screen(RunScreen(Watch(self._store, self.last_opened), from_list=True))

    def _read(self) -> None:
        """A store that does not exist yet is waited for."""
        if self._store is None and self._db.exists() and self._db.stat().st_size:
            self._store = Store(self._db)
        selected = self._runs[self._selected].id if self._runs else None
        self._runs = self._store.runs() if self._store else []
        self._selected = next((index for index, run in enumerate(self._runs) if run.id == selected), 0)

    def _feed(self, run: Run) -> Feed:
        """Made only for the runs that come into view."""
        assert self._store
        if run.id not in self._feeds:
            self._feeds[run.id] = Feed(self._store, run)
        elif run.live or run != self._feeds[run.id].run:
            self._feeds[run.id].update(run)
        return self._feeds[run.id]

    def _draw(self) -> None:
        live = sum(run.live for run in self._runs)
        title = Text.assemble(BRAND, "   ", (text.one_line(self._db.name), "muted"))
        tally = Text.assemble(
            (f"● {live} live   " if live else "", "accent.bold"), text.counted(len(self._runs), "run")
        )
        self.query_one("#header", Pane).show_line(partial(spread, title, tally))
        self.query_one("#columns", Pane).show_line(run_columns if self._runs else lambda _: Text())
        self.query_one("#runs", Pane).show(partial(run_list, self._runs, self._feed, self._selected))
        self.draw_footer()
