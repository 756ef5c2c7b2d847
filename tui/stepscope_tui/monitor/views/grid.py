"""The results grid: a row per task and a column per contestant."""

from rich.cells import cell_len
from rich.text import Text

from stepscope.log.fold import AttemptSummary
from stepscope.log.outcomes import Outcome
from stepscope_tui import text
from stepscope_tui.monitor.state.grid import Grid
from stepscope_tui.monitor.views import symbols
from stepscope_tui.monitor.views.header_and_footer import counts
from stepscope_tui.monitor.views.rows import Rows, cell, clickable, spread, squeeze

At = tuple[int, int]

_NARROWEST, _WIDEST = 18, 30


def _layout(grid: Grid, at: At, width: int) -> tuple[int, int, range]:
    """The widths of the tasks and of a column, and the columns that fit around the selected one."""
    tasks = min(max((cell_len(task[:60]) for task in grid.tasks), default=0) + 3, max(width // 3, 8))
    count = len(grid.contestants)
    fitting = max(1, min(count, (width - tasks) // _NARROWEST))
    first = max(0, min(at[1] - fitting // 2, count - fitting))
    return tasks, min(_WIDEST, (width - tasks) // fitting), range(first, min(first + fitting, count))


def heads(grid: Grid, at: At, width: int, _height: int) -> Rows:
    tasks, each, columns = _layout(grid, at, width)
    before, after = columns.start, len(grid.contestants) - columns.stop
    more = " ".join(filter(None, [f"← {before}" * bool(before), f"{after} →" * bool(after)]))
    names, tallies = cell("", tasks), cell(f" {more}", tasks, "accent")
    for planned, totals in grid.contestants[columns.start : columns.stop]:
        names += cell(Text(" ") + symbols.contestant(planned, each - 2, style="text.bold"), each)
        cost = Text(symbols.cost(totals), "muted")
        tallies += cell(Text(" ") + squeeze([(0, counts(totals)), (1, cost)], each - 2), each)
    return Rows.of([names, tallies, Text("─" * width, "faint")])


def cells(grid: Grid, at: At, width: int, _height: int) -> Rows:
    tasks, each, columns = _layout(grid, at, width)

    def row(index: int) -> Text:
        line = cell(
            f" {text.one_line(grid.tasks[index], 60)}", tasks - 1, "text.bold" if index == at[0] else ""
        )
        line.append(" ")
        for column in columns:
            here = (index, column) == at
            content = _cell(grid.cells.get((index, column)), grid.live, each - 2)
            drawn = cell(Text.assemble(("▌" if here else " ", "accent"), content), each)
            drawn.stylize_before("selected" if here else "")
            line += clickable(drawn, f"screen.open({index}, {column})")
        return line

    return Rows(len(grid.tasks), row, [at[0]])


def detail(grid: Grid, at: At, width: int, _height: int) -> Rows:
    """Of the selected cell."""
    attempts = grid.cells.get(at)
    if not attempts:
        words = "This contestant does not play this task." if attempts is None else "It has not started."
        line = Text(f" {words}", "muted")
    elif len(attempts) > 1:
        line = Text(f" {len(attempts)} repeats; enter asks which to open.", "muted")
    else:
        line = repeat_row(attempts[0], grid.live, width)
    return Rows.of([Text("─" * width, "faint"), line])


def repeat_row(attempt: AttemptSummary, live: bool, width: int) -> Text:
    running = live and attempt.ended_at is None
    state = (
        (symbols.HELD if attempt.held else Text("running", "accent")) if running else symbols.outcome(attempt)
    )
    figures = [
        text.steps(attempt),
        text.duration(attempt.seconds),
        text.cost(attempt, running=running),
    ]
    left = Text.assemble(f" #{attempt.repeat} ", state, "  ", (" · ".join(figures), "muted"))
    return spread(left, Text(text.one_line(attempt.id), "muted"), width)


def _cell(attempts: list[AttemptSummary] | None, live: bool, width: int) -> Text:
    if not attempts:
        return Text("" if attempts is None else "· waiting" if live else "· not started", "faint")
    signs = [symbols.attempt_mark(each, live and each.ended_at is None) for each in attempts]
    if len(attempts) == 1:
        state = symbols.state(attempts[0], live and attempts[0].ended_at is None, width - 2)
        return Text.assemble(signs[0], " ", state)
    own = [each.outcome for each in attempts if not each.assisted]
    passed = own.count(Outcome.PASSED)
    tally = Text(f"{passed}/{passed + own.count(Outcome.FAILED)} ", "text.bold")
    return cell(Text.assemble(tally, *signs), width)
