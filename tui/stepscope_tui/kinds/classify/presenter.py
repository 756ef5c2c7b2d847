"""This module defines the presenter of classify tasks."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import ClassVar

from rich.text import Text

from stepscope.log import events as ev
from stepscope.log.fold import StepState
from stepscope_tui import text
from stepscope_tui.kinds.base import Presenter, Section, Source, View
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views import decision, probability_bars
from stepscope_tui.monitor.views.rows import Rows, cell, heading, message, paragraph, squeeze
from stepscope_tui.recording.recorded_attempt import RecordedAttempt
from stepscope_tui.recording.text_panel import decision_and_steps, window


def item_tab(moment: StepView, width: int, height: int) -> Rows:
    step = moment.step
    if step is None or (posed := step.posed) is None:
        return message(width, height, "No item yet" if moment.running else "No item was posed")
    group = f"group {moment.line(posed.group, 30)}" if posed.group else ""
    rows = [heading(f"ITEM {posed.item:,}", width, group)]
    rows += paragraph(moment.block(moment.content(posed.text)), width)
    rows += [Text(), heading("OPTIONS", width, "in the order shown")]
    shares = (step.decided and step.decided.probabilities) or {}
    for name in posed.options:
        label = _label(moment, posed, name)
        chosen = step.decided is not None and step.decided.operation == name
        rows.append(probability_bars.option(label, shares.get(name), chosen, width))
    if posed.carried_from:
        carried = f"Paid for by attempt {text.one_line(posed.carried_from)}, which holds its request."
        rows += [Text(), *paragraph(carried, width, "muted")]
    return Rows.of(rows)


class ClassifyPresenter(Presenter):
    """Shows each step as an item, with the labels that the model weighed and whether it was right."""

    short_name, color = "cls", "warn"
    tabs = ("Item", "Request")
    own_tabs: ClassVar[Mapping[str, View]] = {"Item": item_tab}
    step_columns = ("label", "item")
    site_step = "classify/item.html"
    evidence_format = "json"

    def sections(
        self, moment: StepView, step: StepState, width: int, options: int, prose: int
    ) -> list[Section]:
        if (posed := step.posed) is None:
            return [decision.awaited(moment, step, width, prose)]
        given = decision.bar_groups(moment, step)
        label = partial(_label, moment, posed)
        rows = probability_bars.rows(given, label, width, options, posed.expected) if given else []
        rows.append(cell(self.result(moment, step) or decision.no_decision(moment), width))
        return [
            (f"ITEM {posed.item:,}", paragraph(_words(moment, posed, 2000), width, most=max(prose, 2))),
            ("LABEL", rows + decision.trouble(moment, step, width, prose)),
        ]

    def summary_sections(self, moment: StepView, width: int) -> list[Section]:
        ended, right, score = moment.standing
        parts = [
            (0, Text.assemble((f"{right:,}", "text.bold"), (f" of {ended:,} right", "muted"))),
            (1, Text.assemble(("balanced accuracy ", "muted"), (f"{score or 0:.1f}", "text.bold"))),
        ]
        return [("SO FAR", [squeeze(parts, width)])] if ended else []

    def target(self, moment: StepView, step: StepState) -> Text:
        return Text(_words(moment, step.posed, 200) if step.posed else "")

    def result(self, moment: StepView, step: StepState) -> Text:
        """It is empty until the item has ended."""
        if step.posed is None or step.acted is None:
            return Text()
        if step.is_right:
            return Text.assemble(("✓ right", "good.bold"))
        mark = ("✗ wrong", "bad.bold") if step.acted.result == "done" else ("~ refused", "warn.bold")
        return Text.assemble(mark, (": it is ", "muted"), moment.line(step.posed.expected, 60))

    def transcript_facts(self, moment: StepView, step: StepState) -> Iterator[str]:
        if step.posed:
            yield self.result(moment, step).plain
            yield _words(moment, step.posed, 120)

    def step_source(self, moment: StepView, step: StepState) -> Source | None:
        return ("Item", partial(moment.content, step.posed.text)) if step.posed else None

    def video_panel(self, take: RecordedAttempt, width: int, height: int) -> list[Text]:
        if take.decided is None:
            title = "No item was answered" if take.ended else "Waiting for the first answer…"
            return window(message(width, height, title), 0, height)
        return decision_and_steps(take, take.decided, width, height)

    def video_status(self, take: RecordedAttempt) -> str:
        ended, right, _ = take.moment(take.so_far.steps[-1]).standing
        return f"{ended:,} of {text.number(take.so_far.summary.step_limit)} items · {right:,} right"


PRESENTER = ClassifyPresenter()


def _words(moment: StepView, posed: ev.ItemShown, most: int) -> str:
    return moment.line(moment.content(posed.text), most)


def _label(moment: StepView, posed: ev.ItemShown, name: str) -> Text:
    return Text.assemble(moment.line(name, 60), (" ✓" if name == posed.expected else "", "good.bold"))
