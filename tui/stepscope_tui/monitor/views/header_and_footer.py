"""This module draws the one-line bars: the header, the footer, and the banners of a hold and an ended run."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

from rich.text import Text

from stepscope.kinds.registry import traits_of
from stepscope.log.outcomes import Outcome, Reason, RunStatus
from stepscope_tui import text
from stepscope_tui.monitor.actions import KeyAction, within
from stepscope_tui.monitor.state.run_poller import RunPoller
from stepscope_tui.monitor.state.run_view import RunViewState
from stepscope_tui.monitor.state.totals import Totals
from stepscope_tui.monitor.views import symbols
from stepscope_tui.monitor.views.rows import cell, clickable, gauge, spread, squeeze

BRAND = Text.assemble(("step", "text.bold"), ("scope", "accent.bold"))

_ENDINGS = {
    RunStatus.FINISHED: "The run has ended",
    RunStatus.INTERRUPTED: "The run was interrupted",
    RunStatus.COST_LIMIT: "The run ended at its cost limit",
    RunStatus.FAILED: "The run ended on a fault",
}


def counts(totals: Totals) -> Text:
    outcomes = [*Outcome, None] if totals.outcomes[None] else list(Outcome)
    if totals.imported:  # no grader has seen them, so there are no zeros to report
        outcomes = [each for each in outcomes if totals.outcomes[each]]
    parts = [
        Text(f"{text.MARKS[each]}{count}", f"{symbols.OUTCOME_STYLES[each]}.bold" if count else "muted")
        for each in outcomes
        for count in [totals.outcomes[each]]
    ]
    return Text(" ").join(parts + [Text(f"✎{totals.assisted}", "rival.bold")] * bool(totals.assisted))


def header(poller: RunPoller, width: int) -> Text:
    run, totals = poller.run, poller.totals
    words, style = symbols.status(run)
    unseen = totals.unknown_costs and not totals.known_cost_usd and not poller.is_resumable
    cost = Text(
        text.UNKNOWN if totals.unpriced or unseen else text.spent(totals.known_cost_usd, totals.unknown_costs)
    )
    if run.max_cost is not None:
        cost.append(f"/{text.money(run.max_cost)}", "muted")
    ended = totals.ended
    progress = round(16 * min(ended / max(run.planned, 1), 1))
    parts = [
        (6, BRAND),
        (2, Text(text.one_line(run.name or run.suite, max(10, width // 6)), "text.bold")),
        (4, Text(f"run {text.one_line(run.id, 8)}", "muted")),
        (0, Text(f" {words} ", f"{style}.chip")),
        (0, Text(f" ‖ {len(poller.held)} HELD " if poller.held else "", "warn.chip")),
        (7, Text.assemble(("━" * progress, "accent"), ("─" * (16 - progress), "faint"))),
        (0, Text.assemble((str(ended), "text.bold"), (f"/{run.planned}", "muted"))),
        (0, counts(totals)),
        (1, cost),
        (5, Text() if run.max_cost is None else gauge(totals.known_cost_usd, run.max_cost, 8)),
        (3, Text(f"pace {run.pace:g} s" if run.pace else "", "warn")),
    ]
    clock = Text("imported", "warn") if totals.imported else Text(text.clock(poller.seconds), "text.bold")
    return spread(squeeze(parts, width - clock.cell_len - 2, "   " if width > 110 else "  "), clock, width)


def held(run_view: RunViewState) -> Callable[[int], Text] | None:
    """Return the banner that shows while an attempt waits for a person or has been asked to."""
    poller, shown, waiting = run_view.poller, run_view.selected, run_view.poller.held
    every = {"hold_all": "release all"} if poller.holding() else {}
    if shown and shown.held and run_view.running(shown):
        steps, others = run_view.timelines[0].view.steps, len(waiting) - 1
        step = next((step for step in reversed(steps) if step.held), steps[-1])
        why = step.held.why if step.held else ""
        keys = {"hold": "release", "allow_step": "step"}
        if steered_by := traits_of(shown.kind).steered_by:
            keys["override"] = "message" if steered_by == "message" else "choose"
        keys |= {"next_held": f"{others} more"} if others > 0 else {}
        return partial(_banner, f"HELD at step {step.n}: {why}", keys | every)
    if waiting:
        names = ", ".join(attempt.task[:60] for attempt in waiting[:8])
        return partial(_banner, f"{len(waiting)} HELD: {names}", {"next_held": "go there"} | every)
    if shown and run_view.running(shown) and poller.holding(shown.id):
        return partial(_banner, "HOLDING at its next decision", {"hold": "release"} | every)
    return partial(_banner, "HOLDING all at their next decision", every) if every else None


def _banner(words: str, keys: dict[str, str], width: int) -> Text:
    actions = {action.name: action for action in within("steering")}
    parts = [
        (rank, clickable(Text(f"{actions[name].shown_keys[0]} {word}"), actions[name].call))
        for rank, (name, word) in enumerate(keys.items())
    ]
    left = Text(f" ‖ {text.one_line(words)}")
    line = spread(left, squeeze(parts, max(width - left.cell_len - 3, 12), " · ") + Text(" "), width)
    line.stylize("warn.chip")
    return line


def tab_strip(names: Sequence[str], open_tab: int, width: int = 1000) -> Text:
    """The open tab is in capitals, which needs no colour. Those furthest from it are the first to go."""
    parts = [
        (abs(index - open_tab), clickable(label, f"screen.open_tab({index})"))
        for index, name in enumerate(names)
        for label in [Text(name.upper(), "accent.bold") if index == open_tab else Text(name, "muted")]
    ]
    return squeeze(parts, width)


def ending(run_view: RunViewState, width: int) -> Text:
    poller, run, shown = run_view.poller, run_view.poller.run, run_view.selected
    command = "report" if run.status is RunStatus.FINISHED or not poller.is_resumable else "resume"
    advice = "q prints the report" if run_view.prints_report else f"stepscope {command} {run.id}"
    detail = f": {text.one_line(run.detail)}" if run.detail else "."
    left, hints = Text(f" {_ENDINGS[run.status]}{detail}"), [(0, Text(text.one_line(advice)))]
    if run_view.following and not run_view.is_under_board and not run.detail:
        if shown and shown.reason is Reason.FALSE_DONE:
            left.append(" This is a false done.")
            hints[:0] = [(2, Text("h steps back")), (3, Text("c compares"))]
        hints[-1:-1] = [(1, Text("b board")), (4, Text("r results"))]
    line = spread(left, squeeze(hints, width - left.cell_len - 3, " · ") + Text(" "), width)
    line.stylize(f"{symbols.status(run)[1]}.chip")
    return line


def footer(actions: Sequence[KeyAction], width: int) -> Text:
    """Draw the footer for the actions that work just now."""
    parts = []
    listed = sorted(
        (each for each in actions if each.footer), key=lambda each: (each.rank == 0, each.rank > 1)
    )
    for word, group in groupby(listed, lambda each: each.footer):
        sharing = list(group)
        keys = [clickable(Text(each.shown_keys[0], "accent.bold"), each.call) for each in sharing]
        label = clickable(Text(f" {word}", "muted"), sharing[-1].call)
        parts.append((sharing[0].rank, Text("/", "muted").join(keys) + label))
    return cell(squeeze(parts, width, "   " if width > 110 else "  "), width)
