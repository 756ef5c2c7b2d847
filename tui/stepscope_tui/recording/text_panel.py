"""This module fills a video's card when there is no screenshot, with parts that presenters share."""

from rich.text import Text

from stepscope.log.fold import StepState
from stepscope_tui.kinds.registry import presenter_of
from stepscope_tui.monitor.views.rows import Rows, heading
from stepscope_tui.monitor.views.timeline import step_columns, step_list
from stepscope_tui.recording.recorded_attempt import RecordedAttempt


def text_panel(recorded: RecordedAttempt, width: int, height: int) -> list[Text]:
    """Return at most `height` rows."""
    return presenter_of(recorded.whole.summary.kind).video_panel(recorded, width, height)


def window(content: Rows, first: int, height: int) -> list[Text]:
    first = max(0, min(first, content.length - height))
    return [content.row(index) for index in range(first, min(content.length, first + height))]


def decision_and_steps(recorded: RecordedAttempt, step: StepState, width: int, height: int) -> list[Text]:
    """Draw the step's decision, above the list of the steps so far."""
    step_view, upper = recorded.step_view(step), height // 2
    sections = presenter_of(step_view.attempt.kind).sections(step_view, step, width, upper // 2, upper // 4)
    rows = [row for title, rows in sections for row in (Text(), heading(title, width), *rows)][1 : upper + 1]
    rows += [Text()] * (upper - len(rows)) + [step_columns(step_view, width)]
    room = height - len(rows)
    return rows + window(step_list(step_view, width, room), step.n - room, room)
