"""What the screens have in common: keys and footer from the action table, and polling the store."""

import sqlite3
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.screen import Screen

from stepscope.errors import BadInput, Fault
from stepscope_tui.monitor.actions import Action, Scope, within
from stepscope_tui.monitor.pane import Pane
from stepscope_tui.monitor.views.bars import footer


def bindings(scope: Scope) -> list[BindingType]:
    return [Binding(",".join(action.keys), action.call, action.title) for action in within(scope)]


class StoreScreen(Screen[None], inherit_bindings=False):
    scope: ClassVar[Scope]
    poll_seconds: ClassVar[float]
    _in_footer: list[Action] | None = None

    def on_mount(self) -> None:
        self.set_interval(self.poll_seconds, self._poll)

    def poll(self) -> None:
        raise NotImplementedError

    def working_actions(self) -> list[Action]:
        return [each for each in within(self.scope, "everywhere") if self.check_action(each.name, ())]

    def draw_footer(self) -> None:
        if (working := self.working_actions()) != self._in_footer:
            self._in_footer = working
            self.query_one("#footer", Pane).show_line(partial(footer, working))

    def _poll(self) -> None:
        try:
            if self.is_current:
                self.poll()
        except (BadInput, Fault) as error:
            self.app.exit(error)
        except sqlite3.Error as error:
            self.app.exit(Fault(f"the store can no longer be read: {error}"))
