"""This module defines the keys that concern the run as a whole."""

from stepscope_tui.monitor.screens.grid import GridScreen
from stepscope_tui.monitor.screens.report import ReportScreen
from stepscope_tui.monitor.screens.run.key_group import KeyGroup


class WholeRunKeys(KeyGroup):
    """These keys follow a live run, stop it, and open its board, its results grid and its report."""

    @property
    def can_follow(self) -> bool:
        return self.is_live and not self.state.following

    def action_live(self) -> None:
        self.state.follow()
        self.screen.draw()

    def action_board(self) -> None:
        self.session.navigator.open_board(self.state)

    def action_results(self) -> None:
        start = self.attempt.id if self.has_attempt else None
        self.screen.app.push_screen(GridScreen(self.session, self.state.poller, self._open_cell, start))

    def action_report(self) -> None:
        self.screen.app.push_screen(ReportScreen(self.session, self.state.poller))

    def action_stop(self) -> None:
        self.session.navigator.ask_about_run(self.state.poller.run.id, then=self.screen.app.exit)

    def _open_cell(self, attempt_id: str) -> None:
        self.state.reveal(attempt_id)
        self.state.following = False
        self.session.navigator.go_back()
