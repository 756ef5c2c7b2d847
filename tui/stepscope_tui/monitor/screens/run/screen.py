"""One run: its attempts, the selected step, and the timeline."""

from stepscope_tui.monitor.screens.base import bindings
from stepscope_tui.monitor.screens.grid import GridScreen
from stepscope_tui.monitor.screens.report import ReportScreen
from stepscope_tui.monitor.screens.run.detail_keys import DetailKeys
from stepscope_tui.monitor.screens.run.search_keys import SearchKeys
from stepscope_tui.monitor.screens.run.second_opinion_keys import SecondOpinionKeys
from stepscope_tui.monitor.screens.run.steering_keys import SteeringKeys


class RunScreen(SearchKeys, DetailKeys, SecondOpinionKeys, SteeringKeys):
    scopes = ("attempts", "steps", "step", "steering", "run", "everywhere")
    BINDINGS = bindings(*scopes)

    @property
    def can_follow(self) -> bool:
        return self.is_live and not self.run_watch.following

    def on_screen_resume(self) -> None:
        self.monitor.last_run = self.run_watch.poller.run.id

    def action_live(self) -> None:
        self.run_watch.follow()
        self.draw()

    def action_results(self) -> None:
        selected = self.run_watch.selected
        self.app.push_screen(
            GridScreen(self.run_watch.poller, self._opened, selected.id if selected else None)
        )

    def action_report(self) -> None:
        self.app.push_screen(ReportScreen(self.run_watch.poller))

    def action_stop(self) -> None:
        self.monitor.ask_about_run(self.run_watch.poller.run.id, then=self.app.exit)

    def _opened(self, attempt_id: str) -> None:
        self.run_watch.reveal(attempt_id)
        self.run_watch.following = False
        self.app.pop_screen()
