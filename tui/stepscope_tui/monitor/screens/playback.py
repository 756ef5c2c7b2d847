"""This module defines the keys that play, on every screen that shows attempts in time."""

from stepscope_tui.monitor.screens.stepping import SteppingScreen
from stepscope_tui.monitor.session import MonitorSession
from stepscope_tui.monitor.state.playback import Playback
from stepscope_tui.monitor.state.step_view import StepView


class PlayingScreen(SteppingScreen):
    """A playing screen shows the attempts of a `Playback`, and has the keys that move it."""

    def __init__(self, session: MonitorSession, playback: Playback) -> None:
        super().__init__(session)
        self.playback = playback

    @property
    def shown(self) -> list[StepView]:
        return self.playback.step_views

    @property
    def n(self) -> int:
        return self.playback.n

    def show_at(self, seconds: float, speed: float = 1) -> None:
        """Look as if playing at `speed`, but stand still at that time. Recordings use this."""
        self.playback.show_at(seconds, speed)
        self.app.clear_notifications()
        self.moved()

    def moved(self) -> None:
        """Draw the place that the user has moved to."""
        self.draw()

    def action_go_to(self, n: int) -> None:
        self.playback.go_to(n)
        self.moved()

    def action_play(self) -> None:
        self.playback.toggle()
        self.moved()

    def action_faster(self) -> None:
        self.playback.change_speed(1)
        self.draw()

    def action_slower(self) -> None:
        self.playback.change_speed(-1)
        self.draw()
