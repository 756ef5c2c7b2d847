"""This module collects the whole texts behind a step, for reading and copying."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from stepscope.log import events as ev
from stepscope_tui import text
from stepscope_tui.kinds.registry import presenter_of
from stepscope_tui.kinds.wording import event_line
from stepscope_tui.monitor.state.step_view import StepView

PAGE = 20_000
"""Characters: few enough to lay out within a keystroke."""
_MAX_TO_INDENT = 300_000


@dataclass(frozen=True)
class Document:
    """`Document` is one named text of a step, which is loaded on demand and split into pages."""

    name: str
    moment: StepView
    load: Callable[[], str]

    @cached_property
    def whole(self) -> str:
        """Return the text with passwords masked. The caller must still clean it."""
        return self.moment.masked(self.load())

    @cached_property
    def readable(self) -> str:
        return indented(self.whole) if self.name.startswith(("Request", "Reply")) else self.whole

    @cached_property
    def starts(self) -> list[int]:
        """Return where each page starts. A page ends at a line break if there is one nearby."""
        starts = [0]
        while (end := starts[-1] + PAGE) < len(self.readable):
            starts.append(self.readable.rfind("\n", end - PAGE // 2, end) + 1 or end)
        return starts

    def page(self, index: int) -> str:
        start, end = [*self.starts, len(self.readable)][index : index + 2]
        return self.readable[start:end]


def indented(body: str) -> str:
    if len(body) > _MAX_TO_INDENT:
        return body
    try:
        return json.dumps(json.loads(body), indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return body


def documents(moment: StepView) -> list[Document]:
    return [Document(name, moment, load) for name, load in _sources(moment)]


def _sources(moment: StepView) -> Iterator[tuple[str, Callable[[], str]]]:
    step, grade = moment.step, moment.view.grade
    for number, call in enumerate(step.calls if step else [], 1):
        suffix = f" {number}" if number > 1 else ""
        yield f"Request{suffix}", partial(moment.request, call)
        if call.reply or call.error:
            yield f"Reply{suffix}", partial(_reply, moment, call)
        if call.reasoning:
            yield f"Trace{suffix}", partial(moment.content, call.reasoning)
    presenter = presenter_of(moment.attempt.kind)
    if step:
        yield presenter.step_source(moment, step) or (
            "Output",
            lambda: "\n\n".join(filter(None, _output(moment))),
        )
    if step and step.observed and step.verdicts:
        yield "Hooks", lambda: "\n\n".join(_readings(moment, step.verdicts))
    if step and step.diff:
        yield "Diff", partial(moment.content, step.diff)
    yield from presenter.attempt_sources(moment)
    yield "Goal", lambda: moment.view.goal
    if stated := moment.view.imported:
        yield "Import", lambda: "\n\n".join(_statement(stated))
        if stated.system:
            yield "System", partial(moment.content, stated.system)
    if moment.at_end and (moment.attempt.detail or grade):
        yield "Grade", lambda: "\n\n".join(filter(None, _grade(moment)))


def _reply(moment: StepView, call: ev.Called) -> str:
    return "\n\n".join(filter(None, [call.error, moment.content(call.reply) if call.reply else None]))


def _output(moment: StepView) -> Iterator[str | None]:
    step = moment.step
    assert step
    yield step.decided.text if step.decided else None
    for ran in step.ran:
        yield f"{ran.tool} {indented(moment.content(ran.arguments))}" if ran.arguments else None
        yield f"$ {ran.command}\n{moment.content(ran.output)}"
    yield moment.printed(step)
    yield from map(event_line, step.unknown_events)
    for turn in step.examined:
        yield f"{turn.hook}: {turn.said}"
        yield turn.command and f"$ {turn.command}\n{moment.content(turn.output) if turn.output else ''}"
    yield from (f"{judged.hook}: {judged.verdict}\n{judged.reason}" for judged in step.verdicts)
    yield from (f"told by {told.by}: {told.text}" for told in step.told)


def _readings(moment: StepView, verdicts: list[ev.HookVerdict]) -> Iterator[str]:
    for judged in verdicts:
        yield f"{judged.hook}: {judged.verdict}\n{judged.reason}"
        if judged.page:
            yield f"The page that it read:\n{indented(moment.content(judged.page))}"


def _statement(stated: ev.Imported) -> Iterator[str]:
    yield f"{text.source(stated)}\n{stated.file}\n{text.stated_totals(stated)}"
    yield f"Claim, which no grader has checked: {stated.claim or 'none'}"
    yield from (f"Note: {note}" for note in stated.notes)


def _grade(moment: StepView) -> Iterator[str]:
    yield moment.attempt.detail
    for check in moment.view.grade.checks if moment.view.grade else []:
        yield f"{'✓' if check.passed else '✗'} {check.text}\n{check.detail}".strip()
