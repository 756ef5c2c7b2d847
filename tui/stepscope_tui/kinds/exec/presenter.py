"""This module defines the presenter of a program under `stepscope exec`."""

from stepscope_tui.kinds.coding.presenter import CodingPresenter
from stepscope_tui.recording.recorded_attempt import RecordedAttempt


class ExecPresenter(CodingPresenter):
    """Shows each step as a turn with its output. Nobody watches the program's files, so there is no diff."""

    short_name, color = "exec", "muted"
    tabs = ("Output", "Request")

    def shows_diff(self, recorded: RecordedAttempt) -> bool:
        return False


PRESENTER = ExecPresenter()
