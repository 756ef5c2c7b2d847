"""This module defines the presenter of a program under `stepscope exec`."""

from stepscope_tui.kinds.coding.presenter import CodingPresenter


class ExecPresenter(CodingPresenter):
    """Shows each step as a turn with its output. Nobody watches the program's files, so there is no diff."""

    short_name, color = "exec", "muted"
    tabs = ("Output", "Request")


PRESENTER = ExecPresenter()
