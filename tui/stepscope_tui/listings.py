"""Plain lists: a plan, the runs in a store, an attempt's steps, the results of `check`."""

import time
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from stepscope.controls import Proof, Trial
from stepscope.events import Planned
from stepscope.fold import AttemptView
from stepscope.store.reader import Store
from stepscope.suite.schema import Suite
from stepscope_tui import text
from stepscope_tui.progress import ending_line
from stepscope_tui.reporting.formats import print_table
from stepscope_tui.reporting.tables import Table


def _say(line: str, style: str = "") -> None:
    Console().print(Text(text.clean(line), style), soft_wrap=True)


def print_plan(suite: Suite, planned: Sequence[Planned]) -> None:
    rows = [
        [
            entry.task,
            entry.kind,
            text.model_label(entry.model, entry.scripted),
            entry.setup,
            str(entry.repeat),
        ]
        for entry in planned
    ]
    print_table(Table("", ["Task", "Kind", "Model", "Setup", "Repeat"], rows, labels=4))
    if unplayed := len(suite.tasks) - len({entry.task for entry in planned}):
        _say(f"Left out: {unplayed} of the tasks, which none of these models plays.")
    _say(f"{len(planned)} attempts would start in this order, {suite.run.jobs} at once. Nothing was run.")


def print_runs(store: Store) -> None:
    rows = [
        [
            run.id,
            run.suite,
            run.status,
            time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started_at)),
            str(run.planned),
        ]
        for run in store.runs()
    ]
    print_table(Table("", ["Run", "Suite", "Status", "Started", "Planned"], rows, labels=4))


def print_steps(view: AttemptView) -> None:
    decisions = [step.decided for step in view.steps if step.decided]
    passwords = [decided.text for decided in decisions if decided.secret and decided.text]

    def say(line: str) -> None:
        for password in passwords:
            line = line.replace(password, "•" * 8)
        _say(line)

    say(view.goal)
    for step in view.steps:
        if (decided := step.decided) is None:
            continue
        typed = f' "{decided.text}"' if decided.operation == "TYPE_TEXT" else ""
        what = f"{decided.operation} {text.one_line(decided.target or '', 120)}".strip() + typed
        facts = [what, text.percent(step.probability), text.duration(step.seconds), text.money(step.cost_usd)]
        say(f"{step.n:>3}  " + " · ".join([*facts, *([step.observed.url] if step.observed else [])]))
        for verdict in step.verdicts:
            say(f"       hook {verdict.hook}: {verdict.verdict}. {text.one_line(verdict.reason, 200)}")
    if view.summary.ended_at:
        Console().print(ending_line(view.summary), soft_wrap=True)


def print_proof(proof: Proof) -> None:
    task = text.one_line(proof.task.id)
    if not proof.trials:
        _say(f"○ {task}: has no grader to prove", "dim")
    elif proof.holds:
        skipped = "" if len(proof.trials) > 1 else "; it has no solution to try"
        _say(f"✓ {task}: {'; '.join(trial.name for trial in proof.trials)}{skipped}")
    for trial in proof.trials:
        if not trial.holds:
            _say(f"✗ {task}: expected that {trial.name}, but {_what_happened(trial)}", "red")


def print_proof_total(proofs: Sequence[Proof]) -> None:
    graded = [proof for proof in proofs if proof.trials]
    _say(f"{sum(proof.holds for proof in graded)} of {len(graded)} tasks pass their controls.", "bold")


def _what_happened(trial: Trial) -> str:
    summary, checks = trial.view.summary, trial.view.grade.checks if trial.view.grade else []
    missed = [
        f"\n    not met: {text.one_line(check.text)}"
        + (f" ({text.one_line(check.detail[-300:])})" if check.detail else "")
        for check in checks
        if not check.passed
    ]
    detail = "".join(missed) or (f": {text.one_line(summary.detail)}" if summary.detail else "")
    return f"it ended as {summary.outcome}/{summary.reason}{detail}"
