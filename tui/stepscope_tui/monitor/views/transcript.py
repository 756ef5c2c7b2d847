"""This module writes an attempt as plain lines, for `replay --plain`."""

from collections.abc import Iterator

from stepscope.log import events as ev
from stepscope.log.fold import StepState
from stepscope_tui import text
from stepscope_tui.kinds.registry import presenter_of
from stepscope_tui.kinds.wording import event_line
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views import symbols

_INDENT = " " * 7


def lines(moment: StepView) -> Iterator[str]:
    attempt, stated = moment.attempt, moment.view.imported
    yield text.clean(moment.masked(moment.view.goal))
    yield from (moment.line(event_line(event), 2000) for event in moment.view.unknown_events)
    for step in moment.steps:
        if step.decided or step.ran or step.acted or step.unknown_events:
            yield f"{step.n:>3}  " + " · ".join(filter(None, _facts(moment, step)))
        yield from (_INDENT + line for line in _asides(moment, step))
    if stated:
        yield f"Imported from {moment.line(text.source(stated))}: {text.stated_totals(stated)}"
        yield f"Its claim, which no grader has checked: {moment.line(stated.claim or 'none')}"
        yield from (f"Note: {moment.line(note, 1000)}" for note in stated.notes)
        facts = [
            text.one_line(attempt.task),
            text.contestant(attempt),
            f"not graded ({symbols.reason(attempt)})",
        ]
        yield f"{text.MARKS[None]} " + " · ".join([*facts, text.steps(attempt), text.one_line(attempt.id)])


def _what(moment: StepView, decided: ev.Decided) -> str:
    typed = f' "{moment.line(decided.text or "", 2000)}"' if decided.operation == "TYPE_TEXT" else ""
    return f"{moment.line(decided.operation)} {moment.line(decided.target or '', 120)}".strip() + typed


def _facts(moment: StepView, step: StepState) -> Iterator[str]:
    yield _what(moment, step.decided) if step.decided else text.UNKNOWN
    yield text.percent(step.probability)
    yield text.duration(step.seconds)
    yield text.step_cost(moment.attempt, step)
    yield from presenter_of(moment.attempt.kind).transcript_facts(moment, step)


def _asides(moment: StepView, step: StepState) -> Iterator[str]:
    decided = step.decided
    if first := step.escalated:
        second = step.overridden or decided
        unsure = (
            f"{moment.attempt.model} had chosen {_what(moment, first)} at {text.percent(first.confidence)}"
        )
        yield moment.line(f"escalated to {second and second.model}; {unsure}")
    if decided and decided.by in ("teacher", "person"):
        yield "chosen by " + moment.line(f"the teacher, {decided.model}" if decided.model else "a person")
    for ran in step.ran[1:]:
        yield f"and {moment.line(ran.tool)} {moment.line(ran.command, 120)}"
    if step.acted and step.acted.result != "done":
        yield f"{step.acted.result}: {moment.line(step.acted.detail, 200)}"
    yield from (moment.line(event_line(event), 2000) for event in step.unknown_events)
    for judged in step.verdicts:
        done = (judged.probabilities or {}).get("done")
        verdict = judged.verdict + ("" if done is None else f" (done {text.percent(done)})")
        verdict += f", {scored[1]}" if (scored := text.against_grader(judged)) else ""
        yield f"hook {moment.line(judged.hook)}: {verdict}. {moment.line(judged.reason, 200)}"
    if step.took_over:
        yield moment.line(text.taking_over(step.took_over))
