"""This module draws what another tool's file says of an attempt. None of it has been checked."""

from rich.text import Text

from stepscope.log import events as ev
from stepscope_tui import text
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views.rows import paragraph


def statement(step_view: StepView, stated: ev.Imported, width: int, prose: int) -> list[Text]:
    rows = paragraph(step_view.line(text.source(stated)), width, "muted", most=2)
    rows += paragraph(text.stated_totals(stated), width, lead=Text("total  ", "muted"), most=max(prose, 2))
    claim = f"“{step_view.line(stated.claim)}”, which no grader has checked" if stated.claim else "none"
    rows += paragraph(claim, width, lead=Text("claim  ", "warn"), most=max(prose, 2))
    for note in stated.notes[:prose]:
        rows += paragraph(
            step_view.line(note), width, "muted", lead=Text("note   ", "muted"), most=min(prose, 3)
        )
    if len(stated.notes) > prose:
        rows.append(Text(f"and {len(stated.notes) - prose} more, in the reader", "muted"))
    return rows
