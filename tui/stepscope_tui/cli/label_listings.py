"""This module prints a run's labels, and what came of asking a model for some."""

from collections import defaultdict

from stepscope.analysis.labelling import Labelling
from stepscope.store import labels
from stepscope.store.labels import Label
from stepscope.store.reader import StoredRun, StoreReader
from stepscope_tui import text
from stepscope_tui.report.formats import print_table
from stepscope_tui.report.table import Table

_MAX_PROBLEMS = 5


def print_labels(store: StoreReader, run: StoredRun) -> None:
    given = labels.of_run(store, run.id)
    rows = [
        [attempt.id, attempt.task, text.contestant(attempt), label.shown, str(label.step or "")]
        for attempt in store.attempts(run.id)
        for label in given.get(attempt.id, ())
    ]
    if rows:
        print_table(Table("", ["Attempt", "Task", "Contestant", "Label", "Step"], rows, labels=4))
    else:
        print(f"Run {run.id} has no labels. To give one: stepscope label ATTEMPT WORD")


def print_labelling(store: StoreReader, run_id: str, label: Label, result: Labelling) -> None:
    answers, by_contestant = {each.attempt_id: each for each in result.answers}, defaultdict(list)
    for attempt in store.attempts(run_id):
        if attempt.id in answers:
            by_contestant[text.contestant(attempt)].append(answers[attempt.id])
    rows = []
    for name, given in by_contestant.items():
        cited = [f"{each.attempt_id} step {each.step}" for each in given if each.answer]
        rows.append([name, ", ".join(cited[:2]), f"{len(cited)}/{len(given)}"])
    spent = text.spent(result.known_cost_usd, result.unknown_costs)
    notes = [
        f"{len(answers)} of {result.attempts} attempts are answered. Asked now: {result.asked}, for {spent}."
    ]
    notes += [f"No answer for {name}: {cause}" for name, cause in result.problems.items()][:_MAX_PROBLEMS]
    if result.stopped:
        notes.append(f"Stopped: {result.detail}.")
    if len(answers) < result.attempts:
        notes.append("The same command asks about the rest.")
    if (cells := result.agreement).attempts:
        notes.append(
            f"It agrees with a person on {cells.both + cells.neither} of the {cells.attempts} attempts that a"
            f" person gave any label (both {cells.both}, neither {cells.neither}, only the model"
            f" {cells.model_only}, only the person {cells.person_only};"
            f" kappa {text.number(cells.kappa, '{:.2f}')})."
        )
    else:
        notes.append("Its agreement with a person is unknown. Label some attempts, and run this again.")
    print_table(Table(label.shown, ["Contestant", "For example", "Yes"], rows, notes, labels=2))
