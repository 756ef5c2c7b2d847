"""This module prints plain progress: a line per ended attempt and, in a terminal, a live bar."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.segment import Segment, Segments
from rich.text import Text

from stepscope.log.flags.names import MEANINGS
from stepscope.log.outcomes import Outcome
from stepscope.log.summary import AttemptSummary
from stepscope.store import queries
from stepscope.store.reader import StoreReader
from stepscope_tui import text
from stepscope_tui.cli.options import command_line
from stepscope_tui.monitor.state.board_entry import BoardEntry
from stepscope_tui.monitor.state.run_poller import RunPoller

STYLES = {Outcome.PASSED: "green", Outcome.FAILED: "red", Outcome.INVALID: "yellow", None: "dim"}

_POLL_SECONDS = 0.2
_MAX_RUNNING_SHOWN = 8


def ending_line(attempt: AttemptSummary, *, with_detail: bool = True) -> Text:
    outcome = attempt.outcome or "not graded"
    reason = "" if attempt.reason in ("done", None) else f" ({attempt.reason})"
    reason += "" if attempt.score is None else f", score {attempt.score:.3g}"
    if attempt.assisted:
        reason += f", taken over by {text.one_line(attempt.teacher)}" if attempt.teacher else ", assisted"
    steps, cost = text.steps(attempt), text.cost(attempt)
    explained = with_detail and attempt.outcome in (Outcome.FAILED, Outcome.INVALID) and attempt.detail
    return Text.assemble(
        (f"{text.MARKS[attempt.outcome]} ", STYLES[attempt.outcome]),
        (text.one_line(attempt.task), "bold"),
        f" · {text.contestant(attempt)} · ",
        (f"{outcome}{reason}", STYLES[attempt.outcome]),
        (f" · {steps} · {text.duration(attempt.seconds)} · {cost} · {attempt.id}", "dim"),
        (f"\n    {text.one_line(attempt.detail, 300)}" if explained else "", "dim"),
    )


class PlainDisplay:
    """A display prints what is new in a run, and draws the status lines below that."""

    def __init__(self, store: StoreReader, run_id: str, console: Console, only_new: bool) -> None:
        self._store, self._run_id, self._console = store, run_id, console
        run, attempts = store.run(run_id), store.attempts(run_id)
        self._poller = RunPoller(store, run)
        self._cursor = 0
        # What an earlier engine said may no longer hold, such as that a model is not asked.
        is_going_on = only_new or self._poller.is_import
        self._notice_cursor = queries.seq_before_resume(store, run_id) if is_going_on else 0
        self._printed = {attempt.id for attempt in attempts if attempt.ended_at and only_new}
        self._notices: list[str] = []
        self._held: set[tuple[str, int]] = set()
        self._flagged: set[tuple[str, str]] = set()
        self._retried: set[str] = set()
        self._followed: dict[str, BoardEntry] = {}
        self._doing: dict[str, str] = {}
        self._bar = Progress(
            BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
        )
        self._task = self._bar.add_task("", total=run.planned)
        pace = f", paced at {run.pace:g} s per action (not timed)" if run.pace else ""
        size = text.counted(run.planned, "attempt")
        size = "following its files" if self._poller.is_import and run.live else size
        console.print(Text(f"Run {run.id} of {text.one_line(run.suite)}: {size}{pace}", "bold"))

    def print_changes(self) -> None:
        if not (lines := list(self._changes())):
            return
        # Rich takes much longer over many calls than over one, and over styles that a file never shows.
        if self._console.color_system:
            self._console.print(Text("\n").join(lines), soft_wrap=True)
        else:
            self._console.print(Segments(Segment(f"{line.plain}\n") for line in lines), soft_wrap=True)

    def _changes(self) -> Iterator[Text]:
        before = self._cursor
        changed, self._cursor = self._store.changed_attempts(self._run_id, before)
        flags = self._store.flags(self._run_id, before) if changed else {}
        told, self._notice_cursor = self._store.notices(self._run_id, self._notice_cursor)
        for notice in told:
            if notice not in self._notices:
                self._notices.append(notice)
                yield Text(f"! {text.one_line(notice, 1000)}", "yellow")
        for attempt in sorted(changed, key=lambda attempt: attempt.ended_at or 0):
            for raised in [] if attempt.id in self._printed else flags.get(attempt.id, []):
                if (attempt.id, raised.flag) not in self._flagged:
                    self._flagged.add((attempt.id, raised.flag))
                    where = f"{attempt.task} · {text.contestant(attempt)} · step {raised.step}"
                    said = f"⚑ {where} · {raised.flag}: {MEANINGS[raised.flag]}"
                    yield Text(text.one_line(said), "yellow")
            if attempt.held and (attempt.id, attempt.steps) not in self._held:
                self._held.add((attempt.id, attempt.steps))
                hint = command_line(self._store.path, "watch", self._run_id)
                held = f"‖ {attempt.task} is held at step {attempt.steps}. To steer it: {hint}"
                yield Text(text.one_line(held), "yellow")
            if attempt.retry_cause and attempt.model not in self._retried:
                self._retried.add(attempt.model)
                waits = f"… {attempt.task} waits to retry, not counted as its time: {attempt.retry_cause}"
                yield Text(text.one_line(waits), "yellow")
            if attempt.ended_at and attempt.id not in self._printed:
                self._printed.add(attempt.id)
                explained = any(attempt.detail in notice for notice in self._notices)
                yield ending_line(attempt, with_detail=not explained)
        if self._poller.is_import:
            yield from self._changes_in_followed(changed)

    def _changes_in_followed(self, changed: list[AttemptSummary]) -> Iterator[Text]:
        """A followed attempt may never end, so each new step and each wait gets a line."""
        for attempt in changed:
            if attempt.ended_at is None:
                self._printed.discard(attempt.id)
                entry = self._followed.setdefault(attempt.id, BoardEntry(self._store, attempt, 0))
                entry.activity = None
                entry.renew(attempt, [], running=True)
            else:
                self._followed.pop(attempt.id, None)
        now = time.time()
        for entry in self._followed.values():
            attempt = entry.attempt
            state = "your turn" if entry.waits_for_person else "silent" if entry.is_silent(now) else "working"
            if self._doing.get(attempt.id) != (doing := f"step {attempt.steps} · {state}"):
                self._doing[attempt.id] = doing
                said = f"● {attempt.task} · {text.contestant(attempt)} · {doing} · {attempt.id}"
                yield Text(text.one_line(said, 300), "cyan")

    def status(self) -> RenderableType:
        self._poller.update(self._store.refreshed(self._poller.run))
        totals = self._poller.totals
        tally = " ".join(f"{text.MARKS[outcome]}{totals.outcomes[outcome]}" for outcome in Outcome)
        tally += f" ✎{totals.assisted}" if totals.assisted else ""
        cost = text.spent(totals.known_cost_usd, totals.unknown_costs)
        planned = self._poller.run.planned
        self._bar.update(self._task, total=planned, completed=totals.ended, description=f"{tally}  {cost}")
        running = [
            Text(
                f"● {text.one_line(attempt.task)} · {text.contestant(attempt)} · step {attempt.steps}"
                + (" · retry wait" if attempt.retry_cause else ""),
                "cyan",
            )
            for attempt in self._poller.running
        ]
        return Group(*running[:_MAX_RUNNING_SHOWN], self._bar)


@contextmanager
def counter(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes `done, total` and draws a bar. Nothing shows until it is called."""
    console = Console(stderr=True)
    bar = Progress(TextColumn(title), BarColumn(), MofNCompleteColumn(), console=console, transient=True)
    task = bar.add_task(title)

    def count(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if console.is_terminal:
            bar.start()

    try:
        yield count
    finally:
        if bar.live.is_started:
            bar.stop()


def follow(db: Path, run_id: str, goes_on: Callable[[], bool] | None = None) -> None:
    """Show a run, from its first attempt, while it `goes_on`: by default, until its engine is gone."""
    _show(db, run_id, threading.Event(), None, goes_on)


@contextmanager
def beside(db: Path, run_id: str) -> Iterator[None]:
    """Show what happens to a run during the block. A thread does, so that a slow terminal holds no step."""
    over, ready = threading.Event(), threading.Event()
    thread = threading.Thread(target=_show, args=(db, run_id, over, ready), daemon=True)
    thread.start()
    ready.wait(5)
    try:
        yield
    finally:
        over.set()
        thread.join()


def _show(
    db: Path,
    run_id: str,
    over: threading.Event,
    ready: threading.Event | None,
    goes_on: Callable[[], bool] | None = None,
) -> None:
    console = Console()
    with StoreReader(db) as store, Live(console=console, auto_refresh=False, transient=True) as live:
        display = PlainDisplay(store, run_id, console, only_new=ready is not None)
        if ready:
            ready.set()
        while (goes_on() if goes_on else store.run(run_id).live) and not over.wait(_POLL_SECONDS):
            display.print_changes()
            if console.is_terminal:
                live.update(display.status(), refresh=True)
        display.print_changes()
        live.update(Group())
