"""This module defines the presenter of browser tasks."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from rich.text import Text

from stepscope.kinds.browser.page import Operation, Page
from stepscope.log import events as ev
from stepscope.log.fold import StepState
from stepscope_tui.kinds.base import Presenter, Section, Source, View
from stepscope_tui.kinds.browser.page_tab import page_tab
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views import decision, probability_bars
from stepscope_tui.monitor.views.rows import cell, message, paragraph
from stepscope_tui.recording.recorded_attempt import RecordedAttempt
from stepscope_tui.recording.text_panel import window


class BrowserPresenter(Presenter):
    """Shows each step as a page, with the operation and the element that the model chose."""

    short_name, color = "web", "link"
    tabs = ("Page", "Screenshot", "Request")
    own_tabs: ClassVar[Mapping[str, View]] = {"Page": page_tab}
    evidence_format = "json"

    def sections(
        self, moment: StepView, step: StepState, width: int, options: int, prose: int
    ) -> list[Section]:
        if moment.view.is_outside_agent and not step.acted and (step.decided or step.interacted):
            seen = [cell(_seen(moment, action), width) for action in step.interacted[-options:]]
            return [decision.turn(moment, step, width, prose), *([("IN THE BROWSER", seen)] if seen else [])]
        if (decided := step.decided) is None:
            return [decision.awaited(moment, step, width, prose)]
        operations = decision.operation_bars(moment, step, width, options)
        targets = _targets(moment, probability_bars.voices(moment, step), width, options)
        if decided.text is not None:
            lead = Text("  types ", "muted")
            targets += paragraph(f"“{moment.line(decided.text)}”", width, "warn", lead=lead, most=prose)
        trouble = decision.trouble(moment, step, width, prose)
        if not targets:
            return [("OPERATION", operations + trouble)]
        return [("OPERATION", operations), ("TARGET", targets + trouble)]

    def summary_sections(self, moment: StepView, width: int) -> list[Section]:
        answer = moment.attempt.answer if moment.at_end else None
        return [("ANSWER", paragraph(moment.line(answer, 2000), width, most=3))] if answer else []

    def typed(self, moment: StepView, step: StepState) -> Text:
        typed = step.decided and step.decided.operation == Operation.TYPE_TEXT and step.decided.text
        return Text.assemble((f" “{moment.line(typed, 200)}”", "warn")) if typed else Text()

    def transcript_facts(self, moment: StepView, step: StepState) -> Iterator[str]:
        if step.observed:
            yield moment.line(step.observed.url, 2000)
        yield from (_seen(moment, action).plain for action in step.interacted)

    def step_source(self, moment: StepView, step: StepState) -> Source | None:
        if (page := moment.page) is None:
            return None
        return "Page", lambda: f"{page.title}\n{page.url}\n\n{page.text}"

    def attempt_sources(self, moment: StepView) -> Iterator[Source]:
        if printed := [lines for step in moment.steps for lines in step.printed]:
            yield "Output", lambda: "".join(moment.content(lines.output) for lines in printed)

    def video_panel(self, take: RecordedAttempt, width: int, height: int) -> list[Text]:
        if take.observed is None:
            title = "No page was stored" if take.ended else "Opening the page…"
            return window(message(width, height, title), 0, height)
        sheet = page_tab(take.moment(take.observed), width, height)
        chosen = sheet.focus[0] if sheet.focus else 0
        return window(sheet, 0 if chosen < height else chosen - height // 2, height)


PRESENTER = BrowserPresenter()


def _seen(moment: StepView, action: ev.Interacted) -> Text:
    return Text.assemble(
        (moment.line(action.operation, 30), "text.bold"),
        (f" [{moment.line(action.target_key, 12)}]" if action.target_key else "", "muted"),
        f" {moment.line(action.target, 200)}" if action.target else "",
        (f" “{moment.line(action.text, 200)}”" if action.text else "", "warn"),
    )


def _targets(moment: StepView, voices: list[tuple[str, ev.Decided]], width: int, most: int) -> list[Text]:
    """Draw the target bars of the chosen operations only, though a model weighs the targets of the others
    too.
    """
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
