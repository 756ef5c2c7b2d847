"""The Artifact tab shows the file that was graded."""

from functools import partial

from rich.text import Text

from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views.diff import highlighted
from stepscope_tui.monitor.views.rows import Row, Rows, message, wrap

_GUTTER = 5


def artifact_tab(step_view: StepView, width: int, height: int) -> Rows:
    grade = step_view.view.grade
    if grade is None or grade.evidence is None:
        title = "No file yet" if step_view.running else "The reply held no HTML file"
        return message(width, height, title, "Output shows what the model said.")
    rows: list[Row] = []
    language, numbered = "html", True
    for number, line in enumerate(step_view.block(step_view.content(grade.evidence)).split("\n"), 1):
        numbered &= not line.endswith("enter shows them all …")  # the numbers after a gap would be wrong
        lowered = line[:200].lower()
        language = "html" if "</script" in lowered or "</style" in lowered else language
        for part, piece in enumerate(wrap(line, width - _GUTTER)):
            rows.append(partial(_row, "↪" if part else str(number) * numbered, piece, language))
        for tag, inside in (("script", "js"), ("style", "css")):
            language = inside if f"<{tag}" in lowered and f"</{tag}" not in lowered else language
    return Rows.of(rows)


def _row(number: str, code: str, language: str) -> Text:
    return Text.assemble((f"{number:>4} ", "muted"), highlighted(code, language))
