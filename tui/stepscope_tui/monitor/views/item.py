"""One item of a classify task: its text, the labels weighed, and whether the answer was right."""

from rich.text import Text

from stepscope.log import events as ev
from stepscope.log.fold import StepState
from stepscope_tui import text
from stepscope_tui.monitor.state.step_markers import is_right
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views import probability_bars
from stepscope_tui.monitor.views.rows import Rows, heading, message, paragraph


def words(moment: StepView, posed: ev.ItemShown, most: int = 400) -> str:
    return moment.line(moment.content(posed.text), most)


def labels(moment: StepView, step: StepState, posed: ev.ItemShown, width: int, most: int) -> list[Text]:
    def label(name: str) -> Text:
        return Text.assemble(moment.line(name, 60), (" ✓" if name == posed.expected else "", "good.bold"))

    given = [
        probability_bars.BarGroup(who, decided.operation, decided.probabilities or {})
        for who, decided in probability_bars.voices(moment, step)
    ]
    return probability_bars.rows(given, label, width, most, posed.expected) if given else []


def result(moment: StepView, step: StepState) -> Text:
    """Empty until the item has ended."""
    if step.posed is None or step.acted is None:
        return Text()
    if is_right(step):
        return Text.assemble(("✓ right", "good.bold"))
    mark = ("✗ wrong", "bad.bold") if step.acted.result == "done" else ("~ refused", "warn.bold")
    return Text.assemble(mark, (": it is ", "muted"), moment.line(step.posed.expected, 60))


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
        label = Text.assemble(moment.line(name, 60), (" ✓" if name == posed.expected else "", "good.bold"))
        chosen = step.decided is not None and step.decided.operation == name
        rows.append(probability_bars.option(label, shares.get(name), chosen, width))
    if posed.carried_from:
        carried = f"Paid for by attempt {text.one_line(posed.carried_from)}, which holds its request."
        rows += [Text(), *paragraph(carried, width, "muted")]
    return Rows.of(rows)
