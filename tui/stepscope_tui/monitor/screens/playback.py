"""This module defines the keys that step and play, on every screen that shows attempts in time."""

from stepscope_tui.monitor.screens.base import StoreScreen
from stepscope_tui.monitor.session import MonitorSession
from stepscope_tui.monitor.state.playback import Playback


class PlayingScreen(StoreScreen):
    """A playing screen shows the attempts of a `Playback`, and has the keys that move it."""

    def __init__(self, session: MonitorSession, playback: Playback) -> None:
        super().__init__(session)
        self.playback = playback

    @property
    def has_steps(self) -> bool:
        return self.playback.steps > 0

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

    def action_next_step(self) -> None:
        self.action_go_to(self.playback.n + 1)

    def action_previous_step(self) -> None:
        self.action_go_to(self.playback.n - 1)

    def action_first_step(self) -> None:
        self.action_go_to(1)

    def action_last_step(self) -> None:
        self.action_go_to(self.playback.steps)

    def action_play(self) -> None:
        self.playback.toggle()
        self.moved()

    def action_faster(self) -> None:
        self.playback.change_speed(1)
        self.draw()

    def action_slower(self) -> None:
        self.playback.change_speed(-1)
        self.draw()
