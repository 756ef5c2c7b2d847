"""This module prints plain lists: a plan, the runs in a store, an attempt's steps, the results of `check`."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from stepscope.api.records import Attempt, CheckedSuite, CheckedTask, Plan, RegradedAttempt
from stepscope.errors import BadInput
from stepscope.log.events import Asked, Called
from stepscope.store.reader import StoreReader
from stepscope_tui import text
from stepscope_tui.cli.options import command_line
from stepscope_tui.cli.progress import ending_line
from stepscope_tui.monitor.state.run_poller import RunPoller
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.state.totals import Totals
from stepscope_tui.monitor.views import plain_steps
from stepscope_tui.monitor.views.header_and_footer import counts
from stepscope_tui.report.formats import print_table
from stepscope_tui.report.table import Table

_SCREENFUL = 40


def _say(line: str, style: str = "") -> None:
    Console().print(Text(text.clean(line), style), soft_wrap=True)


def warn(warning: str) -> None:
    _say(f"! {text.one_line(warning, 1000)}", "yellow")


def print_plan(plan: Plan) -> None:
    rows = [
        [
            entry.task,
            entry.kind,
            text.model_label(entry.model, entry.scripted),
            entry.setup,
            str(entry.repeat),
        ]
        for entry in plan.attempts
    ]
    print_table(Table("", ["Task", "Kind", "Model", "Setup", "Repeat"], rows, labels=4))
    if plan.left_out:
        _say(f"Left out: {len(plan.left_out)} of the tasks, which none of these models plays.")
    _say(f"{text.counted(len(plan.attempts), 'attempt')} would start, {plan.jobs} at once. Nothing was run.")
    for warning in plan.warnings:
        warn(warning)


def print_runs(store: StoreReader) -> None:
    rows = [
        [
            run.id,
            run.name or "",
            run.suite,
            run.status,
            time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started_at)),
            str(run.planned),
            _total_cost(RunPoller(store, run).totals),
        ]
        for run in store.runs()
    ]
    print_table(Table("", ["Run", "Name", "Suite", "Status", "Started", "Planned", "Cost"], rows, labels=5))


def _total_cost(totals: Totals) -> str:
    return text.UNKNOWN if totals.unpriced else text.spent(totals.known_cost_usd, totals.unknown_costs)


def print_totals_if_large(db: Path, run_id: str) -> bool:
    """Print one line in place of a report that would take long, and return whether it did so."""
    with StoreReader(db) as store:
        try:
            poller = RunPoller(store, store.run(run_id))
        except BadInput:  # the run was deleted in the monitor
            return False
        if poller.run.live or not poller.slow_to_report:
            return False
    run, totals = poller.run, poller.totals
    cost = _total_cost(totals)
    _say(
        f"Run {run.id} of {text.one_line(run.suite)}: {run.status} · {counts(totals).plain} · {cost}", "bold"
    )
    _say(f"It is large, so its report is left to: {command_line(db, 'report', run.id)}")
    return True


def print_steps(store: StoreReader, attempt_id: str) -> None:
    view, console = store.view(attempt_id), Console()
    shown = StepView(view, view.steps, 0, False, True, store.read, passwords=store.passwords(view))
    console.out("\n".join(plain_steps.lines(shown)), highlight=False)
    if view.summary.ended_at and not view.imported:
        console.print(ending_line(view.summary), soft_wrap=True)


def print_checked_task(task: CheckedTask) -> None:
    name = text.one_line(task.id)
    if task.holds:
        held = [
            each.name + ("" if each.score is None else f" (score {each.score:g})") for each in task.controls
        ]
        _say(f"✓ {name}: {'; '.join(held)}{'' if held[1:] else '; it has no solution to try'}")
    for control in task.controls:
        if not control.holds:
            _say(f"✗ {name}: {text.one_line(control.failure, 1000)}", "red")


def print_check_total(checked: CheckedSuite) -> None:
    for warning in checked.warnings:
        warn(warning)
    if unproved := [task.id for task in checked.tasks if not task.controls]:
        _say(f"○ No controls to make for: {text.one_line(', '.join(unproved))}", "dim")
    graded = [task for task in checked.tasks if task.controls]
    if len(graded) > _SCREENFUL and (failed := [task.id for task in graded if not task.holds]):
        _say(f"✗ A control failed for: {text.one_line(', '.join(failed), 10_000)}", "red")
    _say(f"{sum(task.holds for task in graded)} of {len(graded)} tasks pass their controls.", "bold")


def print_regrades(regrades: Sequence[RegradedAttempt]) -> None:
    def grade(given: Attempt) -> str:
        score = "" if given.score is None else f" ({given.score:g})"
        return f"{given.outcome or 'not graded'}/{given.reason}{score}"

    rows = [
        [
            r.before.id,
            r.before.task,
            text.contestant(r.before),
            grade(r.before),
            grade(r.after),
            "flipped" * r.flipped,
        ]
        for r in regrades
        if r.after and grade(r.before) != grade(r.after)
    ]
    if rows:
        print_table(Table("", ["Attempt", "Task", "Contestant", "Was", "Now", ""], rows, labels=6))
    for regrade in regrades:
        if regrade.note:
            lead = "" if regrade.after else "not regraded: "
            _say(
                text.one_line(f"! {regrade.before.id} ({regrade.before.task}): {lead}{regrade.note}"),
                "yellow",
            )
    made, flipped = sum(bool(r.after) for r in regrades), sum(r.flipped for r in regrades)
    _say(f"{text.counted(made, 'attempt')} regraded, {flipped} flipped. The earlier grades are kept.", "bold")


def print_answer(answer: Asked) -> None:
    mark = "–" if answer.opinion is None else "✓" if answer.opinion == answer.right_opinion else "✗"
    said = answer.trouble or answer.turns[-1].said
    _say(f"{mark} {answer.opinion or 'no verdict'} · {_spent(answer.calls)} · {text.one_line(said, 200)}")


def print_answer_total(answers: Sequence[Asked]) -> None:
    first, calls = answers[0], [call for answer in answers for call in answer.calls]
    right = sum(answer.opinion == answer.right_opinion for answer in answers)
    counts = Counter(answer.opinion or "no verdict" for answer in answers)
    said = ", ".join(f"{count} {opinion}" for opinion, count in counts.items())
    _say(f"The grader says {first.right_opinion}. {text.one_line(first.model)} said: {said}.")
    _say(f"Right in {right} of {len(answers)}, for {_spent(calls)}.", "bold")


def _spent(calls: Sequence[Called]) -> str:
    return text.spent(sum(call.cost_usd or 0 for call in calls), sum(call.cost_usd is None for call in calls))
