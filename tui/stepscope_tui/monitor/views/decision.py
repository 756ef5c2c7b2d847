"""What the model decided in a step, what else it weighed, and what came of it."""

from rich.text import Text

from stepscope.analysis.second_opinion.opinion import Opinion
from stepscope.kinds.browser.page import Page
from stepscope.log import events as ev
from stepscope.log.fold import StepState
from stepscope_tui import text
from stepscope_tui.monitor.state.override_options import Offer
from stepscope_tui.monitor.state.step_markers import ESCALATED, TAUGHT, unanswered
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views import item, probability_bars
from stepscope_tui.monitor.views.rows import bar, cell, excerpt, paragraph, spread


def sections(
    moment: StepView, step: StepState, width: int, options: int, prose: int
) -> list[tuple[str, list[Text]]]:
    decided, trouble = step.decided, _trouble(moment, step, width, prose)
    waiting = Text("Waiting for the model…" if moment.running else "No decision was made.", "muted")
    if posed := step.posed:
        labels = item.labels(moment, step, posed, width, options)
        result = cell(item.result(moment, step) if step.acted else waiting, width)
        return [
            (f"ITEM {posed.item:,}", paragraph(item.words(moment, posed, 2000), width, most=max(prose, 2))),
            ("LABEL", [*labels, result, *trouble]),
        ]
    if decided is None and not step.ran:
        if arriving := _arriving(moment, step, width, prose):
            return [("REPLY SO FAR", trouble + arriving)]
        return [("DECISION", trouble or [waiting])]
    if decided and moment.attempt.kind == "artifact":
        return [("REPLY", excerpt(moment.lines(decided.text or ""), width, min(prose, 4), "muted") + trouble)]
    if decided is None or moment.attempt.kind == "coding":
        return [("TURN", _turn(moment, step, width, prose) + trouble)]
    voices = probability_bars.voices(moment, step)
    given = [probability_bars.BarGroup(who, made.operation, made.probabilities or {}) for who, made in voices]
    operations = probability_bars.rows(given, lambda name: Text(moment.line(name, 60)), width, options)
    targets = _targets(moment, voices, width, options)
    if decided.text is not None:
        lead = Text("  types ", "muted")
        targets += paragraph(f"“{moment.line(decided.text)}”", width, "warn", lead=lead, most=prose)
    if not targets:
        return [("OPERATION", operations + trouble)]
    return [("OPERATION", operations), ("TARGET", targets + trouble)]


def offer_row(moment: StepView, offer: Offer, width: int) -> Text:
    """An option for a person to choose; the model's own has its mark."""
    style, key = "accent" if offer.chosen else "rival", offer.choice.target_key
    left = Text.assemble(
        ("▶ " if offer.chosen else "  ", "accent.bold"),
        cell(offer.choice.operation, 12, "text.bold"),
        (f"[{key}] " if key else "", "muted"),
        (moment.line(offer.description, 160), "" if key else "muted"),
    )
    share = cell(text.percent(offer.probability), 5, style, right=True)
    return spread(left, bar(offer.probability, 10, style) + share, width)


def _targets(moment: StepView, voices: list[tuple[str, ev.Decided]], width: int, most: int) -> list[Text]:
    """Of each operation that was chosen. A model also weighs the targets of those that it did not choose."""
    named = {made.target_key: made.target for _, made in voices}

    def label(key: str) -> Text:
        name = _label(moment.page, key) or named.get(key) or ""
        return Text.assemble((f"[{moment.line(key, 12)}] ", "muted"), moment.line(name, 120))

    rows: list[Text] = []
    operations = dict.fromkeys(made.operation for _, made in voices if made.target_key is not None)
    for operation in operations:
        given = [
            probability_bars.BarGroup(
                who,
                made.target_key if made.operation == operation else None,
                made.target_probabilities.get(f"{operation.lower()}_target", {}),
            )
            for who, made in voices
        ]
        drawn = probability_bars.rows(given, label, width, max(2, most // len(operations)))
        if len(voices) > 1:  # the names stand above the operations already
            drawn[:1] = [Text(f"to {moment.line(operation, 30)}", "muted")] * (len(operations) > 1)
        rows += drawn
    if not operations and (target := voices[0][1].target):
        return [probability_bars.option(Text(moment.line(target)), None, True, width)]
    return rows


def _label(page: Page | None, key: str) -> str | None:
    index, _, entry = key.partition(":")
    element = next((each for each in page.elements if str(each.index) == index), None) if page else None
    if element is None:
        return None
    entries = {str(position): label for position, label in enumerate(element.options or [], 1)}
    return entries.get(entry) or " · ".join(filter(None, (element.label or element.role, element.context)))


def _arriving(moment: StepView, step: StepState, width: int, prose: int) -> list[Text]:
    """The last rows of a reply that is still being streamed."""
    most = max(prose, 2)
    ending = text.clean(moment.masked(step.arriving)[-width * most :])
    lines = [line for line in ending.split("\n") if line.strip()]
    return [row for line in lines for row in paragraph(line, width, "muted", most=2 * most)][-most:]


def _turn(moment: StepView, step: StepState, width: int, prose: int) -> list[Text]:
    decided = step.decided
    rows = paragraph(moment.line(decided.text, 2000), width, most=prose) if decided and decided.text else []
    prompt = Text("$ ", "accent.bold")
    for ran in step.ran[:prose]:
        rows += excerpt(moment.lines(ran.command), width, min(prose, 4), "accent", prompt)
        output = text.clean(moment.masked(moment.content(ran.output))[-width * prose * 2 :]).strip("\n")
        ending = [line for line in output.split("\n") if line.strip(" -=_")][-prose:]
        rows += [Text("│ ", "faint") + cell(line, width - 2, "muted") for line in ending]
        if not ran.answered:
            rows.append(Text("the file holds no result", "muted"))
        if ran.exit_code:
            rows.append(Text(f"✗ exit {ran.exit_code}", "bad"))
    if len(step.ran) > prose:
        rows.append(Text(f"and {len(step.ran) - prose} more, under Output", "muted"))
    if decided and decided.operation == "DONE":
        rows.append(Text.assemble(("▶ DONE", "accent.bold"), ("  claims that the work is finished", "muted")))
    elif decided and not step.ran:
        command = moment.lines(decided.target or decided.operation)
        rows += excerpt(command, width, min(prose, 4), "accent", prompt)
    if step.examined:
        last = step.examined[-1]
        rows.append(Text(f"↳ {moment.line(last.hook, 24)}: round {last.round}, turn {last.turn}", "rival"))
    return rows + _arriving(moment, step, width, prose)


def _trouble(moment: StepView, step: StepState, width: int, prose: int) -> list[Text]:
    rows: list[Text] = []
    for error in [call.error for call in step.calls if call.error][-prose:]:
        lead = Text("✗ error ", "bad.bold") if unanswered(step) else Text("retried ", "muted")
        rows += paragraph(moment.line(error), width, lead=lead, most=prose)
    for sign, words in _help(moment, step):
        rows += paragraph(words, width, lead=Text(sign, "rival.bold"), most=max(prose, 2))
    if step.diverged:
        lead = Text("≠ the page differs: ", "warn.bold")
        rows += paragraph(moment.line(step.diverged.detail), width, lead=lead, most=max(prose, 2))
    if step.acted and step.acted.result != "done":
        lead = Text("  " if step.posed else f"~ {step.acted.result} ", "warn.bold")
        rows += paragraph(moment.line(step.acted.detail), width, lead=lead, most=prose)
    if opinion := moment.opinion:
        lead = Text("? ", "link.bold")
        rows += paragraph(moment.line(_opinion(step, opinion)), width, lead=lead, most=max(prose, 2))
    return rows


def _opinion(step: StepState, opinion: Opinion) -> str:
    if opinion.trouble:
        return f"{opinion.model}, {opinion.trouble.replace('_', ' ')}: {opinion.detail}"
    if (second := opinion.decided) is None:
        return f"asking {opinion.model}…"
    first = step.decided
    same = first and (first.operation, first.target_key) == (second.operation, second.target_key)
    verb = "answers" if first is None else "agrees" if same else "differs"
    return f"{opinion.model} {verb} · {text.duration(opinion.seconds)} · {text.money(opinion.cost_usd)}"


def _help(moment: StepView, step: StepState) -> list[tuple[str, str]]:
    """What in the step was not the model's doing."""
    said = [("✎ told ", f"“{moment.line(told.text)}”") for told in step.told if told.by == "person"]
    if step.escalated:
        unsure = f"{moment.attempt.model} was unsure, at {text.percent(step.escalated.confidence)}"
        second = step.overridden or step.decided
        said.append((f"{ESCALATED} ", moment.line(f"escalated to {second and second.model}: {unsure}")))
    if step.overridden:
        own = moment.line(f"{step.overridden.operation} {(step.overridden.target or '')[:1000]}")
        said.append(("✎ ", f"chosen by a person; the model chose {own}"))
    elif step.decided and step.decided.by == "teacher":
        said.append((f"{TAUGHT} ", moment.line(f"chosen by the teacher, {step.decided.model}")))
    elif step.decided and step.decided.by in ("person", "fork"):
        said.append(
            ("✎ ", "chosen by a person" if step.decided.by == "person" else "repeated from the origin")
        )
    if step.took_over:
        said.append((f"{TAUGHT} ", moment.line(text.taking_over(step.took_over))))
    return said
