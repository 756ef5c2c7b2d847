"""This module defines what all screens share: the open store, the engines started here, and the navigator."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Protocol

from stepscope.store.reader import StoreReader
from stepscope_tui.monitor.engines import Engines
from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline
from stepscope_tui.monitor.state.run_view import RunViewState


class Navigator(Protocol):
    """A screen opens other screens through this, so that screens need not import each other.

    These are calls and not Textual messages, since a message would queue behind keys that were typed ahead
    for the new screen.
    """

    def open_run(self, run_id: str) -> None:
        """Open a run, following its action."""

    def open_board(self, run_view: RunViewState) -> None:
        """Lay the board over a run's screen."""

    def open_attempt(self, attempt_id: str, n: int | None = None) -> None:
        """Open an attempt at step `n`, or at its latest."""

    def open_transcript(self, attempt_id: str) -> None:
        """Open an attempt's transcript: at its start, or following it while it runs."""

    def compare(self, attempt_ids: Sequence[str], read: Sequence[AttemptTimeline] = ()) -> None:
        """Open the attempts side by side, or say why not. Those among `read` are not read again."""

    def go_back(self) -> None:
        """Close the screen. Behind the first one lies the list of runs."""

    def ask_about_run(self, run_id: str, then: Callable[[], object]) -> None:
        """Ask whether to stop a live run or leave it running. Call `then` unless the user goes back."""


class MonitorSession:
    """A session holds what lasts as long as the monitor does. Every screen is given the same one."""

    def __init__(
        self, db: Path, navigator: Callable[["MonitorSession"], Navigator], *, sandbox: bool
    ) -> None:
        self.db, self._open = db, ExitStack()
        self.engines = Engines(db, sandbox=sandbox)
        self._open.callback(self.engines.close)
        self.last_run: str | None = None
        """The id of the run that was shown last."""
        self.navigator = navigator(self)

    @property
    def has_store(self) -> bool:
        """Say whether the store exists yet. The list of runs waits for it."""
        return "store" in vars(self) or (self.db.exists() and self.db.stat().st_size > 0)

    @cached_property
    def store(self) -> StoreReader:
        return self._open.enter_context(StoreReader(self.db))

    def own_live_runs(self) -> list[str]:
        """The ids of the live runs that this command started."""
        ours = self.engines.run_ids
        return [run.id for run in self.store.runs() if run.live and run.id in ours] if ours else []

    def close(self) -> None:
        self._open.close()
