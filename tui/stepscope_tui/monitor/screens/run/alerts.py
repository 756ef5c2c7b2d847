"""A run interrupts the user with the engine's notices, and with a bell when an attempt is held."""

from stepscope_tui.monitor.screens.base import StoreScreen
from stepscope_tui.monitor.state.run_view import RunViewState


class Alerts:
    """This announces each notice, and each hold that the user did not ask for, once."""

    def __init__(self, screen: StoreScreen, state: RunViewState) -> None:
        self._screen, self._state = screen, state
        self._announced: set[tuple[str, int]] = set()

    def announce(self) -> None:
        screen, poller = self._screen, self._state.poller
        for notice in self._state.notices():
            screen.say(notice, "warning")
        for attempt in poller.held:
            if not poller.holding(attempt.id) and (attempt.id, attempt.steps) not in self._announced:
                self._announced.add((attempt.id, attempt.steps))
                screen.app.bell()
                if not screen.in_view:  # the banner is out of sight
                    words = f"{attempt.task} is held at step {attempt.steps}, and waits for you."
                    screen.say(words, "warning")
