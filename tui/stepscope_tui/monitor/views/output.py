"""This module draws the Output and Ledger tabs of an attempt that has no page."""

from rich.text import Span, Text

from stepscope.log import events as ev
from stepscope_tui import text
from stepscope_tui.kinds.wording import event_fields
from stepscope_tui.monitor.state.documents import indented
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views import symbols
from stepscope_tui.monitor.views.rows import Rows, excerpt, heading, message, paragraph, spread, wrap

_TELLERS = {"person": "by a person", "harness": "by the harness"}


def output_tab(moment: StepView, width: int, height: int) -> Rows:
    """Draw in full all that the step pane shortens, in the order in which it happened."""
    step = moment.step
    sections: list[list[Text]] = []
    if moment.n == 1:
        sections.append([heading("ASKED", width), *paragraph(moment.block(moment.view.goal), width)])
    if step and step.decided and step.decided.text:
        sections.append([heading("SAID", width), *paragraph(moment.block(step.decided.text), width)])
    for call in step.calls if step else []:
        if call.reasoning and (moment.view.imported or call.asked_for):
            thought = paragraph(moment.block(moment.content(call.reasoning)), width, "italic")
            sections.append([heading("REASONING", width), *thought])
    for ran in step.ran if step else []:
        title = heading(
            moment.line(ran.tool, 30).upper(), width, _exit(ran.exit_code) if ran.answered else "no result"
        )
        sections.append([title, *_command(moment, ran.command, moment.content(ran.output), width)])
        if ran.arguments:
            given = moment.block(indented(moment.content(ran.arguments)))
            sections.append([heading("ARGUMENTS", width), *_quoted(given, width)])
    if step and (printed := moment.printed(step)):
        title = heading("PRINTED", width, _exit(step.exited.status if step.exited else None))
        sections.append([title, *_quoted(moment.block(printed), width)])
    for event in step.unknown_events if step else []:
        fields = "\n".join(f"{name}: {value}" for name, value in event_fields(event))
        sections.append(
            [heading(moment.line(event.type, 40).upper(), width), *_quoted(moment.block(fields), width)]
        )
    sections += [_examined(moment, turn, width) for turn in (step.examined if step else [])]
    for judged in step.verdicts if step else []:
        reason = paragraph(moment.block(judged.reason), width) if judged.reason else []
        sections.append(
            [heading("HOOK", width, text.duration(judged.seconds)), symbols.verdict(judged), *reason]
        )
    for told in step.told if step else []:
        if told.by in _TELLERS:
            title = heading("TOLD", width, _TELLERS[told.by])
            sections.append([title, *paragraph(moment.block(told.text), width)])
    if moment.at_end and moment.view.grade:
        for check in moment.view.grade.checks:
            if not check.passed:
                failed = paragraph(moment.block(check.text), width, "bad", lead=Text("✗ ", "bad.bold"))
                sections.append(
                    [heading("CHECK", width), *failed, *_quoted(moment.block(check.detail), width)]
                )
    if not sections:
        return message(width, height, "No output in this step")
    return Rows.of([row for section in sections for row in (Text(), *section)][1:])


def ledger_tab(moment: StepView, width: int, height: int) -> Rows:
    entries = [judged for judged in moment.verdicts if judged.fingerprint]
    if not entries:
        advice = "Each blocked stop is listed here, with a fingerprint of the change and the failure."
        return message(width, height, "No stop has been blocked so far", advice)
    rows = [heading("RETRY LEDGER", width, text.counted(len(entries), "block"))]
    first_seen: dict[str | None, int] = {}
    for judged in entries:
        first = first_seen.setdefault(judged.fingerprint, judged.step)
        title = Text.assemble((f"step {judged.step}  ", "muted"), symbols.verdict(judged))
        rows += [Text(), spread(title, Text(moment.line(judged.fingerprint or "")[:12], "rival"), width)]
        if first != judged.step:
            rows += paragraph(
                f"↻ the same change and failure as in step {first}", width, "bad", lead=Text("  ")
            )
        rows += excerpt(moment.lines(judged.reason), width, 4, lead=Text("  "))
    return Rows.of(rows, [len(rows) - 1])


def _exit(code: int | None) -> str:
    return "" if code is None else f"{'✗' if code else '✓'} exit {code}"


def _command(moment: StepView, command: str, output: str, width: int) -> list[Text]:
    rows = paragraph(moment.block(command), width, "accent", lead=Text("$ ", "accent.bold"))
    return rows + _quoted(moment.block(output), width)


def _quoted(clean: str, width: int) -> list[Text]:
    rule = [Span(0, 1, "faint")]
    return [Text(f"│ {piece}", "muted", spans=rule[:]) for piece in wrap(clean, width - 2) if clean]


def _examined(moment: StepView, turn: ev.VerifierTurn, width: int) -> list[Text]:
    who = f"{moment.line(turn.hook, 24)} · {moment.line(turn.model, 30)}"
    rows = [heading(who, width - 2, f"round {turn.round}, turn {turn.turn}")]
    if turn.said:
        rows += paragraph(moment.block(turn.said), width - 2)
    if turn.command is not None:
        rows += _command(moment, turn.command, moment.content(turn.output) if turn.output else "", width - 2)
    return [Text.assemble(("┃ ", "rival"), row) for row in rows]
