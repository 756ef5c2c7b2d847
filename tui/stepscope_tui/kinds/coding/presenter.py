"""This module defines the presenter of coding tasks."""

from dataclasses import replace
from typing import ClassVar

from rich.text import Text

from stepscope.log.fold import StepState
from stepscope_tui.kinds.base import Presenter, Section
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views import decision
from stepscope_tui.monitor.views.diff import diff_tab
from stepscope_tui.monitor.views.output import output_tab
from stepscope_tui.monitor.views.rows import Rows, message
from stepscope_tui.recording.recorded_attempt import RecordedAttempt
from stepscope_tui.recording.text_panel import window

_MAX_TO_COMPARE = 2000


class CodingPresenter(Presenter):
    """Shows each step as a turn with its commands, beside the change so far."""

    short_name, color = "code", "rival"
    tabs: ClassVar[tuple[str, ...]] = ("Diff", "Output", "Request", "Ledger")
    evidence_format = "diff"

    def sections(
        self, step_view: StepView, step: StepState, width: int, options: int, prose: int
    ) -> list[Section]:
        begun = step.decided or step.ran
        return [
            (decision.turn if begun else decision.awaited)(step_view, step, width, prose),
            *decision.answers(step_view, step, width, options),
            *decision.printed(step_view, step, width, prose),
        ]

    def shows_diff(self, recorded: RecordedAttempt) -> bool:
        return not recorded.whole.imported or bool(recorded.whole.steps and recorded.whole.steps[-1].diff)

    def video_panel(self, recorded: RecordedAttempt, width: int, height: int) -> list[Text]:
        steps = recorded.so_far.steps
        upper = height * 3 // 5 if self.shows_diff(recorded) else 0
        step_view = recorded.step_view(steps[-1] if steps else None)
        if step_view.step and step_view.step.diff:
            diff = diff_tab(step_view, width, upper)
            rows = window(diff, _latest_change(step_view, diff, width, upper), upper)
        else:
            rows = window(message(width, upper, "Nothing has changed yet"), 0, upper)
        rows += [Text()] * (upper - len(rows)) + [Text("─" * width, "faint")] * bool(upper)
        # As many of the latest steps as fit are shown, like a terminal that scrolls.
        room, output = height - len(rows), list[Text]()
        for step in reversed(steps):
            if len(output) >= room:
                break
            said = step.decided and step.decided.text
            if said or step.ran or step.printed or step.verdicts or step.examined:
                content = output_tab(recorded.step_view(step), width, room)
                output = [*window(content, content.length, room), Text(), *output]
        return rows + output[:-1][-room:]


PRESENTER = CodingPresenter()


def _latest_change(step_view: StepView, diff: Rows, width: int, height: int) -> int:
    """Return the row to start at, so that the newest edit of a long diff is in view."""
    now = step_view.step and step_view.step.diff
    earlier = next((step for step in reversed(step_view.steps) if step.diff != now), None)
    if diff.length <= height or earlier is None or earlier.diff is None:
        return 0
    before = diff_tab(replace(step_view, n=earlier.n), width, height)
    shared = min(before.length, diff.length, _MAX_TO_COMPARE)
    first = next((row for row in range(1, shared) if before.row(row).plain != diff.row(row).plain), shared)
    return first - 3 if first > height // 2 else 0
