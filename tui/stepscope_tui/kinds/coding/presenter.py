"""This module defines the presenter of coding tasks."""

from dataclasses import replace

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
    tabs = ("Diff", "Output", "Request", "Ledger")
    evidence_format = "diff"

    def sections(
        self, moment: StepView, step: StepState, width: int, options: int, prose: int
    ) -> list[Section]:
        begun = step.decided or step.ran
        return [
            (decision.turn if begun else decision.awaited)(moment, step, width, prose),
            *decision.answers(moment, step, width, options),
            *decision.printed(moment, step, width, prose),
        ]

    def video_panel(self, take: RecordedAttempt, width: int, height: int) -> list[Text]:
        steps = take.so_far.steps
        upper = (
            0
            if take.whole.imported and not (take.whole.steps and take.whole.steps[-1].diff)
            else height * 3 // 5
        )
        moment = take.moment(steps[-1] if steps else None)
        if moment.step and moment.step.diff:
            diff = diff_tab(moment, width, upper)
            rows = window(diff, _latest_change(moment, diff, width, upper), upper)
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
                sheet = output_tab(take.moment(step), width, room)
                output = [*window(sheet, sheet.length, room), Text(), *output]
        return rows + output[:-1][-room:]


PRESENTER = CodingPresenter()


def _latest_change(moment: StepView, diff: Rows, width: int, height: int) -> int:
    """Return the row to start at, so that the newest edit of a long diff is in view."""
    now = moment.step and moment.step.diff
    earlier = next((step for step in reversed(moment.steps) if step.diff != now), None)
    if diff.length <= height or earlier is None or earlier.diff is None:
        return 0
    before = diff_tab(replace(moment, n=earlier.n), width, height)
    shared = min(before.length, diff.length, _MAX_TO_COMPARE)
    first = next((row for row in range(1, shared) if before.row(row).plain != diff.row(row).plain), shared)
    return first - 3 if first > height // 2 else 0
