"""This module defines the screens' base class, which takes keys and footer from the action table."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widget import Widget

from stepscope.errors import BadInput, Fault
from stepscope.store.editor import StoreEditor
from stepscope.store.errors import StoreError
from stepscope_tui import text
from stepscope_tui.monitor.actions import KeyAction, Scope, within
from stepscope_tui.monitor.session import MonitorSession
from stepscope_tui.monitor.views.header_and_footer import footer
from stepscope_tui.monitor.widgets.pane import Pane

REFUSALS = (BadInput, Fault, StoreError, OSError)
"""These errors can come of something that the user asks for, and are shown in a toast."""
MAX_TO_COPY = 500_000
"""The clipboard is reached through the terminal, which stalls on many more characters than this."""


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
    """A store screen polls the store, draws what it finds, and has the keys of its `scopes`."""

    scopes: ClassVar[tuple[Scope, ...]]
    poll_seconds: ClassVar[float] = 0.1

    def __init__(self, session: MonitorSession) -> None:
        super().__init__()
        self.session = session
        self._key_groups: dict[str, object] = {}
        """The key group of each action that is not a method of the screen."""
        self._in_footer: list[KeyAction] | None = None

    def add_keys(self, *groups: object) -> None:
        """Take on the `action_` methods of other objects. What an action needs is asked of its object.

        An `async` method runs as a worker, so that it can wait for a dialog while keys are read.
        """
        for group in groups:
            for name in (name for name in dir(group) if name.startswith("action_")):
                self._key_groups[name.removeprefix("action_")] = group
                method = getattr(group, name)
                waits = inspect.iscoroutinefunction(method)
                setattr(self, name, partial(self._start, method) if waits else method)

    @property
    def in_view(self) -> bool:
        """Say whether the screen is on top, or under nothing but dialogs."""
        return store_screens(self.app)[-1:] == [self]

    @property
    def is_resting(self) -> bool:
        """Say whether the timer skips its poll. A key that needs the store's latest state still polls."""
        return False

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

    def footer_words(self) -> dict[str, str]:
        """By an action's name, the word for what it would do now, where that varies."""
        return {}

    def draw_footer(self) -> None:
        words = self.footer_words()
        working = [
            replace(each, footer=words[each.name]) if each.name in words else each
            for each in self.working_actions()
        ]
        if working != self._in_footer:
            self._in_footer = working
            self.pane("footer").show_line(partial(footer, working))

    def say(self, words: str, severity: SeverityLevel = "information") -> None:
        seconds = 3 if severity == "information" else 8
        self.app.notify(text.one_line(words), severity=severity, timeout=seconds, markup=False)

    def write(self, failure: str, change: Callable[[StoreEditor], object]) -> bool:
        """Change the store, or say why that cannot be done."""
        try:
            with StoreEditor(self.session.db) as store:
                change(store)
        except REFUSALS as error:
            self.say(f"{failure}: {error}", "error")
            return False
        return True

    def copy(self, what: str, outside: str) -> None:
        """Copy text without control characters other than tabs, since it may be pasted into a terminal."""
        self.app.copy_to_clipboard("\t".join(map(text.clean, outside[:MAX_TO_COPY].split("\t"))))
        if len(outside) > MAX_TO_COPY:
            self.say(f"Copied only {MAX_TO_COPY:,} of {len(outside):,} characters of {what}.", "warning")
        else:
            self.say(f"Copied {what}: {text.counted(len(outside), 'character')}.")

    def action_back(self) -> None:
        self.session.navigator.go_back()

    def _works(self, action: KeyAction) -> bool:
        return not action.needs or bool(getattr(self._key_groups.get(action.name, self), action.needs))

    def _start(self, action: Callable[[], Awaitable[None]]) -> None:
        self.run_worker(action())

    def _poll(self) -> None:
        if self.is_resting:
            return
        try:
            self.poll()
        except BadInput:
            if self.is_active:
                self.say("That run has been deleted.", "warning")
                self.session.navigator.go_back()
        except Fault as error:
            self.app.exit(error)
        except StoreError as error:
            self.app.exit(Fault(f"the store can no longer be read: {error}"))


def store_screens(app: App[Any]) -> list[StoreScreen]:
    """Return the app's stack of screens without the dialogs. The last one is in use."""
    return [screen for screen in app.screen_stack if isinstance(screen, StoreScreen)]
