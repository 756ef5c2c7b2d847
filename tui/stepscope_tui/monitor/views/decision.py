"""What the model decided in a step, what else it weighed, and what came of it."""

from rich.text import Text

from stepscope import events as ev
from stepscope.browser.page import Page
from stepscope.fold import Step
from stepscope_tui import text
from stepscope_tui.monitor.state.moment import Moment
from stepscope_tui.monitor.state.offers import Offer
from stepscope_tui.monitor.views.sheet import bar, cell, excerpt, paragraph, spread

Option = tuple[str, float | None]

RIVAL = 0.005
"""Less would show as 0%."""
_FEWEST = 4
"""Options shown even at 0%."""


def ranked(probabilities: dict[str, float], chosen: str, most: int) -> list[Option]:
    """The likeliest options, and always the chosen one."""
    options: list[Option] = [*sorted(probabilities.items(), key=lambda option: -option[1])[:most]]
    options[_FEWEST:] = [option for option in options[_FEWEST:] if (option[1] or 0) >= RIVAL]
    if chosen not in dict(options):
        options[most - 1 :] = [(chosen, probabilities.get(chosen))]
    return options


def sections(
    moment: Moment, step: Step, width: int, options: int, prose: int
) -> list[tuple[str, list[Text]]]:
    decided, trouble = step.decided, _trouble(moment, step, width, prose)
    if decided is None and not step.ran:
        waiting = Text("Waiting for the model…" if moment.running else "No decision was made.", "muted")
        return [("DECISION", trouble or [waiting])]
    if decided and moment.attempt.kind == "artifact":
        return [("REPLY", excerpt(moment.lines(decided.text or ""), width, min(prose, 4), "muted") + trouble)]
    if decided is None or moment.attempt.kind == "coding":
        return [("TURN", _turn(moment, step, width, prose) + trouble)]
    operations = [
        _option(Text(moment.line(name, 60)), share, name == decided.operation, width)
        for name, share in ranked(decided.probabilities or {}, decided.operation, options)
    ]
    targets = _targets(moment, step, decided, width, options)
    if decided.text is not None:
        lead = Text("  types ", "muted")
        targets += paragraph(f"“{moment.line(decided.text)}”", width, "warn", lead=lead, most=prose)
    if not targets:
        return [("OPERATION", operations + trouble)]
    return [("OPERATION", operations), ("TARGET", targets + trouble)]


def offer_row(moment: Moment, offer: Offer, width: int) -> Text:
    """An option for a person to choose; the model's own has its mark."""
    ink, key = "accent" if offer.chosen else "rival", offer.choice.target_key
    left = Text.assemble(
        ("▶ " if offer.chosen else "  ", "accent.bold"),
        cell(offer.choice.operation, 12, "text.bold"),
        (f"[{key}] " if key else "", "muted"),
        (moment.line(offer.description, 160), "" if key else "muted"),
    )
    share = cell(text.percent(offer.probability), 5, ink, right=True)
    return spread(left, bar(offer.probability, 10, ink) + share, width)


def _option(label: Text, share: float | None, chosen: bool, width: int) -> Text:
    room = max(6, (width - 7) * 2 // 5)
    label.stylize_before("text.bold" if chosen else "muted")
    return Text.assemble(
        ("▶ " if chosen else "  ", "accent.bold"),
        cell(label, width - 8 - room),
        " ",
        bar(share, room, "accent" if chosen else "rival"),
        cell(text.percent(share), 5, "accent.bold" if chosen else "muted", right=True),
    )


def _targets(moment: Moment, step: Step, decided: ev.Decided, width: int, most: int) -> list[Text]:
    if decided.target_key is None:
        return [_option(Text(moment.line(decided.target)), None, True, width)] if decided.target else []
    rows = []
    for key, share in ranked(step.target_probabilities, decided.target_key, most):
        chosen = key == decided.target_key
        name = _label(moment.page, key) or (chosen and decided.target) or ""
        label = Text.assemble((f"[{moment.line(key, 12)}] ", "muted"), moment.line(name, 120))
        rows.append(_option(label, share, chosen, width))
    return rows


def _label(page: Page | None, key: str) -> str | None:
    index, _, entry = key.partition(":")
    element = next((each for each in page.elements if str(each.index) == index), None) if page else None
    if element is None:
        return None
    entries = {str(position): label for position, label in enumerate(element.options or [], 1)}
    return entries.get(entry) or " · ".join(filter(None, (element.label or element.role, element.context)))


def _turn(moment: Moment, step: Step, width: int, prose: int) -> list[Text]:
    decided = step.decided
    rows = paragraph(moment.line(decided.text, 2000), width, most=prose) if decided and decided.text else []
    prompt = Text("$ ", "accent.bold")
    for ran in step.ran[:prose]:
        rows += excerpt(moment.lines(ran.command), width, min(prose, 4), "accent", prompt)
        output = text.clean(moment.masked(moment.content(ran.output))[-width * prose * 2 :]).strip("\n")
        ending = [line for line in output.split("\n") if line.strip(" -=_")][-prose:]
        rows += [Text("│ ", "faint") + cell(line, width - 2, "muted") for line in ending]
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
    return rows


def _trouble(moment: Moment, step: Step, width: int, prose: int) -> list[Text]:
    rows: list[Text] = []
    for error in [call.error for call in step.calls if call.error][-prose:]:
        rows += paragraph(moment.line(error), width, lead=Text("✗ error ", "bad.bold"), most=prose)
    for sign, words in _help(moment, step):
        rows += paragraph(words, width, lead=Text(sign, "rival.bold"), most=max(prose, 2))
    if step.diverged:
        lead = Text("≠ the page differs: ", "warn.bold")
        rows += paragraph(moment.line(step.diverged.detail), width, lead=lead, most=max(prose, 2))
    if step.acted and step.acted.result != "done":
        lead = Text(f"~ {step.acted.result} ", "warn.bold")
        rows += paragraph(moment.line(step.acted.detail), width, lead=lead, most=prose)
    return rows


def _help(moment: Moment, step: Step) -> list[tuple[str, str]]:
    """What in the step was not the model's doing."""
    said = [("✎ told ", f"“{moment.line(told.text)}”") for told in step.told if told.by == "person"]
    if step.overridden:
        own = moment.line(f"{step.overridden.operation} {(step.overridden.target or '')[:1000]}")
        said.append(("✎ ", f"chosen by a person; the model chose {own}"))
    elif step.decided and step.decided.by != "model":
        said.append(
            ("✎ ", "chosen by a person" if step.decided.by == "person" else "repeated from the origin")
        )
    return said
