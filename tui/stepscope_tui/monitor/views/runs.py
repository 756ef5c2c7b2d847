"""This module draws the list of runs."""

from collections.abc import Sequence
from datetime import datetime

from rich.cells import cell_len
from rich.text import Text

from stepscope.store.reader import StoredRun
from stepscope_tui import text
from stepscope_tui.monitor.state.run_poller import RunPoller
from stepscope_tui.monitor.views import symbols
from stepscope_tui.monitor.views.header_and_footer import counts
from stepscope_tui.monitor.views.rows import Rows, cell, message, squeeze

# Each column has a name, a width and a rank. A narrow screen drops the highest ranks first.
_COLUMNS = (
    ("status", 13, 0),
    ("run", 8, 0),
    ("name", 28, 0),
    ("suite", 20, 1),
    ("started", 12, 2),
    ("ended", 7, 3),
    ("outcomes", 14, 0),
    ("cost", 9, 4),
    ("time", 7, 5),
    ("models", 34, 6),
)


def name_widths(runs: Sequence[StoredRun]) -> dict[str, int]:
    """Return the widths of the columns that take only the room they need."""
    names, suites = {run.name or "" for run in runs}, {run.suite for run in runs}
    return {
        "name": max((cell_len(name[:40]) for name in names), default=0),
        "suite": max((cell_len(suite[:40]) for suite in suites), default=0),
    }


def run_columns(longest: dict[str, int], width: int) -> Text:
    return Text(" ") + _row([Text(name, "muted") for name, *_ in _COLUMNS], longest, width - 1)


def run_row(poller: RunPoller, longest: dict[str, int], width: int) -> Text:
    return _row(_cells(poller), longest, width)


def no_runs(filtered: bool, width: int, height: int) -> Rows:
    if filtered:
        return message(width, height, "No run matches", "/ changes the filter, and esc lifts it.")
    return message(
        width,
        height,
        "No runs in this store yet",
        "stepscope demo\nbrowser and coding tasks side by side; needs no key",
        "stepscope run SUITE\nyour own tasks and models",
        "A run started in another terminal shows up here at once.",
    )


def _cells(poller: RunPoller) -> list[Text]:
    run, totals = poller.run, poller.totals
    words, style = symbols.status(run)
    models = dict.fromkeys((attempt.model, attempt.scripted) for attempt in poller.players.values())
    labels = [text.model_label(*model) for model in models]
    # Only whole labels are shown, so that a scripted model is never named without saying so.
    while len(", ".join(labels)) > _COLUMNS[-1][1] - 4:
        labels.pop()
    more = f" +{len(models) - len(labels)}" if len(labels) < len(models) else ""
    return [
        Text(f" ‖ {len(poller.held)} HELD ", "warn.chip") if poller.held else Text(words, f"{style}.bold"),
        Text(text.one_line(run.id)[:8], "muted"),
        Text(text.one_line(run.name or ""), "text.bold"),
        Text(text.one_line(run.suite), "" if run.name else "text.bold"),
        Text(f"{datetime.fromtimestamp(run.started_at):%b %d %H:%M}", "muted"),
        Text(f"{totals.ended}/{run.planned}"),
        counts(totals),
        Text(symbols.cost(totals, "≥ ")),
        Text(text.UNKNOWN if totals.imported else text.clock(poller.seconds), "muted"),
        Text(", ".join(labels) + more, "muted"),
    ]


def _row(cells: list[Text], longest: dict[str, int], width: int) -> Text:
    """Names and suites take the room they need, and no name at all takes none."""
    sized = []
    for content, (name, size, rank) in zip(cells, _COLUMNS, strict=True):
        if name in longest:
            size = longest[name] and max(5, min(longest[name], size, width // 5))
        sized.append((rank, cell(content, size)))
    return squeeze(sized, width, "  " if width > 100 else " ")
