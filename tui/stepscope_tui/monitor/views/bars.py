"""The one-line bars: header, the banner of an ended run, and footer."""

from collections.abc import Sequence
from itertools import groupby

from rich.text import Text

from stepscope.outcomes import Outcome, RunStatus
from stepscope_tui import text
from stepscope_tui.monitor.actions import Action
from stepscope_tui.monitor.state.feed import Feed, Totals
from stepscope_tui.monitor.views import marks
from stepscope_tui.monitor.views.sheet import cell, clickable, gauge, spread, squeeze

BRAND = Text.assemble(("step", "text.bold"), ("scope", "accent.bold"))

_ENDINGS = {
    RunStatus.FINISHED: "The run has ended",
    RunStatus.INTERRUPTED: "The run was interrupted",
    RunStatus.COST_LIMIT: "The run ended at its cost limit",
    RunStatus.FAILED: "The run ended on a fault",
}


def counts(totals: Totals) -> Text:
    outcomes = [*Outcome, None] if totals.outcomes[None] else list(Outcome)
    return Text(" ").join(
        Text(f"{text.MARKS[each]}{count}", f"{marks.OUTCOME_INKS[each]}.bold" if count else "muted")
        for each in outcomes
        for count in [totals.outcomes[each]]
    )


def header(feed: Feed, width: int) -> Text:
    run, totals = feed.run, feed.totals
    words, ink = marks.status(run)
    cost = Text(text.spent(totals.known_cost_usd, totals.unknown_costs))
    if run.max_cost is not None:
        cost.append(f"/{text.money(run.max_cost)}", "muted")
    ended = totals.outcomes.total()
    progress = round(16 * min(ended / max(run.planned, 1), 1))
    parts = [
        (6, BRAND),
        (2, Text(text.one_line(run.suite, max(10, width // 6)), "text.bold")),
        (4, Text(f"run {text.one_line(run.id, 8)}", "muted")),
        (0, Text(f" {words} ", f"{ink}.chip")),
        (7, Text.assemble(("━" * progress, "accent"), ("─" * (16 - progress), "faint"))),
        (0, Text.assemble((str(ended), "text.bold"), (f"/{run.planned}", "muted"))),
        (0, counts(totals)),
        (1, cost),
        (5, Text() if run.max_cost is None else gauge(totals.known_cost_usd, run.max_cost, 8)),
        (3, Text(f"pace {run.pace:g} s" if run.pace else "", "warn")),
    ]
    clock = Text(text.clock(feed.seconds), "text.bold")
    return spread(squeeze(parts, width - clock.cell_len - 1, "   " if width > 110 else "  "), clock, width)


def ending(feed: Feed, width: int, *, reports: bool) -> Text:
    """`reports` says that the command prints the report once the monitor has closed."""
    run = feed.run
    command = "report" if run.status is RunStatus.FINISHED else "resume"
    advice = "q prints the report" if reports else f"stepscope {command} {run.id}"
    detail = f": {text.one_line(run.detail)}" if run.detail else "."
    line = spread(Text(f" {_ENDINGS[run.status]}{detail}"), Text(f"{text.one_line(advice)} "), width)
    line.stylize(f"{marks.status(run)[1]}.chip")
    return line


def footer(actions: Sequence[Action], width: int) -> Text:
    """Of the actions that work just now."""
    parts = []
    for word, group in groupby((each for each in actions if each.footer), lambda each: each.footer):
        sharing = list(group)
        keys = [clickable(Text(each.shown_keys[0], "accent.bold"), each.call) for each in sharing]
        label = clickable(Text(f" {word}", "muted"), sharing[-1].call)
        parts.append((sharing[0].rank, Text("/", "muted").join(keys) + label))
    return cell(squeeze(parts, width, "   " if width > 110 else "  "), width)
