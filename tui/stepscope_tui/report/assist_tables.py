"""This module builds the tables on escalation, done checks and takeovers."""

from collections.abc import Iterator, Sequence

from stepscope.analysis.assist_records import AssistResult, DoneCheckRecord, EscalationRecord, TakeoverRecord
from stepscope.analysis.records import Report
from stepscope.kinds.registry import traits_of
from stepscope_tui import text
from stepscope_tui.kinds.wording import kind_name
from stepscope_tui.report.table import Table


def tables(report: Report) -> Iterator[Table]:
    for kind in dict.fromkeys(escalation.kind for escalation in report.escalations):
        yield _escalations(kind, [found for found in report.escalations if found.kind == kind])
    if report.done_checks:
        yield _done_checks(report.done_checks)
    if report.takeovers:
        yield _takeovers(report.takeovers)


def _escalations(kind: str, escalations: Sequence[EscalationRecord]) -> Table:
    def outcome(result: AssistResult) -> list[str]:
        score = text.number(result.score, "{:.1f}")
        return [
            score if traits_of(kind).itemized else text.percent(result.pass_rate),
            text.money(result.cost_usd),
        ]

    rows, notes = [], []
    for pair in escalations:
        share = f"{text.percent(pair.share)} ({pair.escalated}/{pair.steps})"
        rows.append([pair.name, share, str(pair.tasks), *outcome(pair)])
        said = [f"hands a choice below {pair.below * 100:g}% to {pair.to}"]
        for other in pair.alone:
            rows.append([f"{other.name} alone", text.UNKNOWN, str(other.tasks), *outcome(other)])
            if other.tasks != pair.tasks:
                shared = text.counted(other.tasks, "task")
                said.append(
                    f"{' at '.join(outcome(other.escalating))} on the {shared} shared with {other.name}"
                )
        for role, name in (("first", "its first model"), ("second", pair.to)):
            if not any(other.role == role for other in pair.alone):
                said.append(f"{name} did not also run alone on these tasks")
        notes.append(f"{pair.name}: {'; '.join(said)}")
    header = [
        "Contestant",
        "Steps escalated",
        "Tasks",
        "Score" if traits_of(kind).itemized else "Pass rate",
        "Cost",
    ]
    return Table(f"Escalation on {kind_name(kind)} tasks", header, rows, notes)


def _done_checks(checks: Sequence[DoneCheckRecord]) -> Table:
    rows, notes = (
        [],
        ["Against the grader: a right block stops a false claim, and a wrong allow lets one by."],
    )
    for check in checks:
        counts = check.right_blocks, check.wrong_blocks, check.right_allows, check.wrong_allows
        rows.append([check.name, check.hook, *map(str, counts), text.percent(check.accuracy)])
        said = [f"{text.counted(check.rescued, 'attempt')} passed after a right block"]
        said += [f"{check.ungraded} not graded"] if check.ungraded else []
        said += [text.counted(check.errors, "error")] if check.errors else []
        notes.append(
            f"{check.name}, {check.hook}: {'; '.join(said)}; hooks cost {text.money(check.cost_usd)}"
        )
    header = [
        "Contestant",
        "Hook",
        "Right\nblocks",
        "Wrong\nblocks",
        "Right\nallows",
        "Wrong\nallows",
        "Agree",
    ]
    return Table("Done checks", header, rows, notes, labels=2)


def _takeovers(takeovers: Sequence[TakeoverRecord]) -> Table:
    rows, notes = [], ["A takeover is the student's failure, whatever the teacher reaches."]
    for found in takeovers:
        graded = found.teacher_passed + found.teacher_failed
        rows.append(
            [
                found.name,
                text.model_label(found.teacher, found.scripted),
                f"{found.taken_over}/{found.attempts}",
                f"{found.teacher_passed}/{graded}",
                str(found.teacher_steps),
                text.money(found.teacher_cost_usd),
            ]
        )
        if reasons := ", ".join(f"{count} {reason}" for reason, count in found.by_reason.items()):
            notes.append(f"{found.name}: taken over after {reasons}")
        if ungraded := found.taken_over - graded:
            notes.append(f"{found.name}: {ungraded} where the teacher was cut off or not graded")
    header = ["Student", "Teacher", "Taken\nover", "Teacher\npassed", "Teacher's\nsteps", "Teacher's\ncost"]
    return Table("Takeovers", header, rows, notes, labels=2)
