"""What fills a panel when there are no pixels: the page as text, a diff with its commands, or an artifact."""

from dataclasses import replace

from rich.syntax import Syntax
from rich.text import Text

from stepscope.kinds.artifact.extract_html import html_in
from stepscope_tui import text
from stepscope_tui.kinds.browser.page_tab import page_tab
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views import decision
from stepscope_tui.monitor.views.diff import diff_tab
from stepscope_tui.monitor.views.output import output_tab
from stepscope_tui.monitor.views.rows import Rows, cell, heading, message, paragraph
from stepscope_tui.monitor.views.timeline import step_columns, step_list
from stepscope_tui.recording.recorded_attempt import RecordedAttempt

_MAX_TO_COMPARE = 2000


def workings(take: RecordedAttempt, width: int, height: int) -> list[Text]:
    """At most `height` rows."""
    kind = take.whole.summary.kind
    if kind == "coding":
        return _coding(take, width, height)
    if kind == "classify":
        return _item(take, width, height)
    if kind != "browser":
        return _reply(take, width, height)
    if take.observed is None:
        title = "No page was stored" if take.ended else "Opening the page…"
        return _window(message(width, height, title), 0, height)
    sheet = page_tab(take.moment(take.observed), width, height)
    chosen = sheet.focus[0] if sheet.focus else 0
    return _window(sheet, 0 if chosen < height else chosen - height // 2, height)


def _window(sheet: Rows, first: int, height: int) -> list[Text]:
    first = max(0, min(first, sheet.length - height))
    return [sheet.row(index) for index in range(first, min(sheet.length, first + height))]


def _item(take: RecordedAttempt, width: int, height: int) -> list[Text]:
    if (step := take.decided) is None:
        title = "No item was answered" if take.ended else "Waiting for the first answer…"
        return _window(message(width, height, title), 0, height)
    moment, upper = take.moment(step), height // 2
    sections = decision.sections(moment, step, width, upper // 2, upper // 4)
    rows = [row for title, rows in sections for row in (Text(), heading(title, width), *rows)][1 : upper + 1]
    rows += [Text()] * (upper - len(rows)) + [step_columns(moment, width)]
    room = height - len(rows)
    return rows + _window(step_list(moment, width, room), step.n - room, room)


def _coding(take: RecordedAttempt, width: int, height: int) -> list[Text]:
    steps = take.so_far.steps
    upper = (
        0 if take.whole.imported and not (take.whole.steps and take.whole.steps[-1].diff) else height * 3 // 5
    )
    moment = take.moment(steps[-1] if steps else None)
    if moment.step and moment.step.diff:
        diff = diff_tab(moment, width, upper)
        rows = _window(diff, _latest_change(moment, diff, width, upper), upper)
    else:
        rows = _window(message(width, upper, "Nothing has changed yet"), 0, upper)
    rows += [Text()] * (upper - len(rows)) + [Text("─" * width, "faint")] * bool(upper)
    # The latest steps, as many as fit, like a terminal that scrolls.
    room, output = height - len(rows), list[Text]()
    for step in reversed(steps):
        if len(output) >= room:
            break
        if step.ran or step.verdicts or step.examined or (step.decided and step.decided.text):
            sheet = output_tab(take.moment(step), width, room)
            output = [*_window(sheet, sheet.length, room), Text(), *output]
    return rows + output[:-1][-room:]


def _latest_change(moment: StepView, diff: Rows, width: int, height: int) -> int:
    """The row to start at, so that the newest edit of a long diff is in view."""
    now = moment.step and moment.step.diff
    earlier = next((step for step in reversed(moment.steps) if step.diff != now), None)
    if diff.length <= height or earlier is None or earlier.diff is None:
        return 0
    before = diff_tab(replace(moment, n=earlier.n), width, height)
    shared = min(before.length, diff.length, _MAX_TO_COMPARE)
    first = next((row for row in range(1, shared) if before.row(row).plain != diff.row(row).plain), shared)
    return first - 3 if first > height // 2 else 0


def _reply(take: RecordedAttempt, width: int, height: int) -> list[Text]:
    moment, step = take.moment(), take.decided
    if step is None or step.decided is None:
        title = "The model gave no reply" if take.ended else "Waiting for the reply…"
        return _window(message(width, height, title), 0, height)
    checks = _checks(moment, width, height // 2) if take.ended else []
    reply = step.decided.text or step.decided.target or ""
    page = html_in(reply)
    lines = moment.block(page or reply).split("\n")
    room = height - len(checks) - 1
    shown = "\n".join(line[: width * 2] for line in lines[:room])
    if page and len(lines) > room:
        shown += "\n</style></script>"  # out of sight; a block that is never closed gets no colour
    code = Syntax("", "html" if page else "text", theme="ansi_dark").highlight(shown)
    rows = [cell(line, width) for line in code.split("\n")][:room]
    rows += [Text()] * (room - len(rows))
    return [heading("HTML" if page else "REPLY", width, text.counted(len(lines), "line")), *rows, *checks]


def _checks(moment: StepView, width: int, most: int) -> list[Text]:
    grade, rows = moment.view.grade, []
    for check in grade.checks if grade else []:
        sign = Text("✓ ", "good.bold") if check.passed else Text("✗ ", "bad.bold")
        lead = Text.assemble(sign, (moment.line(check.text, width // 2), "text.bold"), "  ")
        rows += paragraph(moment.line(check.detail), width, "muted", lead=lead, most=1)
    return [Text(), heading("CHECKS", width), *rows][:most] if rows else []
