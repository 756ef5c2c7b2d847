"""The attempt list: a row each where the columns fit, and otherwise two."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.text import Text

from stepscope import events as ev
from stepscope.fold import Summary
from stepscope.outcomes import Outcome
from stepscope_tui import text
from stepscope_tui.monitor.state.feed import Feed
from stepscope_tui.monitor.state.watch import Watch
from stepscope_tui.monitor.views import marks
from stepscope_tui.monitor.views.bars import counts
from stepscope_tui.monitor.views.sheet import Sheet, cell, choice, message, spread

Entry = Summary | ev.Planned

_KINDS = {"browser": ("web", "link"), "coding": ("code", "rival")}
_KIND_WIDTH, _STATE_WIDTH = 4, 15


@dataclass(frozen=True)
class Columns:
    """Measured once from the plan, so that nothing moves as attempts start."""

    task: int
    contestant: int
    repeats: bool
    setups: bool
    """Whether any model plays one task under several setups, which then tell its rows apart."""

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Columns":
        repeats = len({entry.repeat for entry in entries}) > 1
        pairs = {(entry.task, entry.model, entry.setup) for entry in entries}
        setups = len(pairs) > len({pair[:2] for pair in pairs})
        contestants = {(entry.model, entry.setup, entry.scripted): entry for entry in entries}
        tasks = {entry.task: entry for entry in entries}
        task = max((cell_len(_task(entry, repeats)) for entry in tasks.values()), default=0)
        contestant = max(
            (_contestant(entry, setups, 40).cell_len for entry in contestants.values()), default=0
        )
        return cls(min(task, 32), contestant, repeats, setups)

    @property
    def width(self) -> int:
        """Of a row with everything on one line."""
        return 3 + self.task + 2 + _KIND_WIDTH + 1 + self.contestant + 2 + _STATE_WIDTH


def attempt_list(watch: Watch, columns: Columns, width: int, height: int) -> Sheet:
    attempts, unstarted, selected = watch.attempts, watch.unstarted, watch.index
    if not attempts and not unstarted:
        return message(width, height, "No attempts")
    tall = 1 if columns.width <= width else 2
    waiting = Text("waiting" if watch.feed.run.live else "not started", "faint")

    def row(y: int) -> Text:
        index, part = divmod(y, tall)
        if index >= len(attempts):
            lines = _lines(unstarted[index - len(attempts)], Text("·"), waiting, columns, width - 1)
            return Text(f" {lines[part].plain}", "faint")
        attempt = attempts[index]
        running = watch.running(attempt)
        mark = marks.attempt_mark(attempt, running)
        line = _lines(attempt, mark, _state(attempt, running, brief=tall > 1), columns, width - 1)[part]
        return choice(line, width, index == selected, f"screen.select({index})")

    wanted = [selected]
    if watch.following:
        wanted += [index for index, attempt in enumerate(attempts) if watch.running(attempt)]
    focus = [index * tall + part for index in wanted for part in range(tall)]
    return Sheet((len(attempts) + len(unstarted)) * tall, row, focus)


def scores(feed: Feed, width: int, _height: int) -> Sheet:
    """A row per contestant."""
    rows = []
    for planned, totals in feed.totals_by_contestant():
        cost = ("≥" if totals.unknown_costs else "") + text.money(totals.known_cost_usd)
        figures = counts(totals) + cell(cost, 9, "muted", right=True) if width >= 40 else counts(totals)
        name = _contestant(planned, setups=True, most=width - figures.cell_len - 2)
        rows.append(spread(Text(" ") + name, figures, width))
    return Sheet.of(rows)


def _lines(entry: Entry, mark: Text, state: Text, columns: Columns, width: int) -> list[Text]:
    word, ink = _KINDS.get(entry.kind, (text.one_line(entry.kind), "muted"))
    kind, task = cell(word, _KIND_WIDTH, ink), Text(_task(entry, columns.repeats))
    if columns.width <= width + 1:
        contestant = _contestant(entry, columns.setups, columns.contestant)
        left = Text.assemble(mark, " ", cell(task, columns.task), "  ", kind, " ", contestant)
        return [spread(left, state, width)]
    # The second row's state gives way to the contestant, since "scripted" must never be cut.
    contestant = _contestant(entry, columns.setups, max(8, width - 3 - state.cell_len))
    state = cell(state, width - 3 - contestant.cell_len, right=True)
    first = spread(Text.assemble(mark, " ", task), cell(word, _KIND_WIDTH, ink, right=True), width)
    return [first, Text.assemble("  ", contestant, " ", state)]


def _task(entry: Entry, repeats: bool) -> str:
    return text.one_line(entry.task, 60) + (f" #{entry.repeat}" if repeats else "")


def _contestant(entry: Entry, setups: bool, most: int) -> Text:
    name = "" if entry.scripted and entry.model in ("script", "scripted") else text.one_line(entry.model, 60)
    if setups and entry.setup != "plain":
        name += f"+{text.one_line(entry.setup, 60)}"
    label = Text("scripted" if entry.scripted else "", "warn")
    room = min(cell_len(name), most - (label.cell_len + 1 if label else 0))
    return Text(" ").join(part for part in (label, cell(name, room, "muted")) if part)


def _state(attempt: Summary, running: bool, *, brief: bool) -> Text:
    blocks = Text(f"!{attempt.blocks} " if attempt.blocks else "", "warn.bold")
    if running:
        used = attempt.actions if attempt.kind == "browser" else attempt.steps
        limit = "" if attempt.step_limit is None else f"/{attempt.step_limit}"
        return Text.assemble(blocks, (str(used), "accent.bold"), (limit, "accent"))
    if attempt.outcome is Outcome.PASSED:
        seconds = f"{attempt.seconds:.1f}s" if attempt.seconds < 100 else text.clock(attempt.seconds)
        steps = text.counted(attempt.steps, "step")
        whole = Text.assemble(blocks, (f"{steps} {seconds}", "muted"))
        return Text.assemble(blocks, (steps, "muted")) if brief or whole.cell_len > _STATE_WIDTH else whole
    ink = marks.OUTCOME_INKS[attempt.outcome] if attempt.ended_at is not None else "warn"
    words = "not graded" if attempt.outcome is None and attempt.reason == "done" else marks.reason(attempt)
    return Text.assemble(blocks if blocks.cell_len + len(words) <= _STATE_WIDTH else "", (words, ink))
