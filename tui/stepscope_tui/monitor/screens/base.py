"""What the screens have in common: keys and footer from the action table, and the store."""

import sqlite3
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, ClassVar, cast

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widget import Widget

from stepscope.errors import BadInput, Fault
from stepscope.store.reader import StoreReader
from stepscope_tui import text
from stepscope_tui.monitor.actions import KeyAction, Scope, within
from stepscope_tui.monitor.views.header_and_footer import footer
from stepscope_tui.monitor.widgets.pane import Pane

if TYPE_CHECKING:
    from stepscope_tui.monitor.app import Monitor

REFUSALS = (BadInput, Fault, sqlite3.Error, OSError)
"""What can go wrong with something the user asks for, and is then told in a toast."""
MAX_TO_COPY = 500_000
"""Characters. The clipboard is reached through the terminal, which stalls on much more."""


def bindings(*scopes: Scope) -> list[BindingType]:
    """With priority, a key has had its effect before the next is read. Text boxes need their keys first."""
    priority = "picking" not in scopes
    return [
        Binding(",".join(each.keys), each.call, each.title, priority=priority) for each in within(*scopes)
    ]


def set_title(widget: Widget, title: str, subtitle: str = "") -> None:
    # Setting a title repaints the whole pane, and a plain string would be read as markup.
    if widget.border_title != Content(title).markup:
        widget.border_title = Content(title)
    if (widget.border_subtitle or "") != Content(subtitle).markup:
        widget.border_subtitle = Content(subtitle)


class StoreScreen(Screen[None], inherit_bindings=False):
    scopes: ClassVar[tuple[Scope, ...]]
    poll_seconds: ClassVar[float] = 0.1
    _in_footer: list[KeyAction] | None = None

    @property
    def monitor(self) -> "Monitor":
        return cast("Monitor", self.app)

    @property
    def in_view(self) -> bool:
        """On top, or under nothing but dialogs."""
        return self.monitor.in_view is self

    def on_mount(self) -> None:
        self.set_interval(self.poll_seconds, self._poll)

    def on_screen_resume(self) -> None:
        self.draw()

    def poll(self) -> None:
        """Catch up with the store. It is also called while another screen covers this one."""

    def draw(self) -> None:
        raise NotImplementedError

    def pane(self, name: str) -> Pane:
        return self.get_widget_by_id(name, Pane)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A click names what it acts on, and so needs nothing."""
        return bool(parameters) or all(
            self._works(each) for each in within(*self.scopes) if each.name == action
        )

    def working_actions(self) -> list[KeyAction]:
        return list(filter(self._works, within(*self.scopes)))

    def draw_footer(self) -> None:
        if (working := self.working_actions()) != self._in_footer:
            self._in_footer = working
            self.pane("footer").show_line(partial(footer, working))

    def say(self, words: str, severity: SeverityLevel = "information") -> None:
        seconds = 3 if severity == "information" else 8
        self.app.notify(text.one_line(words), severity=severity, timeout=seconds, markup=False)

    def write(self, failure: str, change: Callable[[StoreReader], object]) -> bool:
        """Change the store, or say why that cannot be done."""
        try:
            with StoreReader(self.monitor.db, write=True) as store:
                change(store)
        except REFUSALS as error:
            self.say(f"{failure}: {error}", "error")
            return False
        return True

    def copy(self, what: str, outside: str) -> None:
        """Cleaned like all that is shown, since it may be pasted into a terminal; only tabs are kept."""
        self.app.copy_to_clipboard("\t".join(map(text.clean, outside[:MAX_TO_COPY].split("\t"))))
        if len(outside) > MAX_TO_COPY:
            self.say(f"Copied only {MAX_TO_COPY:,} of {len(outside):,} characters of {what}.", "warning")
        else:
            self.say(f"Copied {what}: {text.counted(len(outside), 'character')}.")

    def action_back(self) -> None:
        self.monitor.go_back()

    def _works(self, action: KeyAction) -> bool:
        return not action.needs or bool(getattr(self, action.needs))

    def _poll(self) -> None:
        try:
            self.poll()
        except BadInput:
            if self.is_active:
                self.say("That run has been deleted.", "warning")
                self.monitor.go_back()
        except Fault as error:
            self.app.exit(error)
        except sqlite3.Error as error:
            self.app.exit(Fault(f"the store can no longer be read: {error}"))
