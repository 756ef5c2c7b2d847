"""The dialogs that take typing: a line of text, and a choice from a list."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.events import Key
from textual.screen import ModalScreen
from textual.widgets import Input

from stepscope_tui import text
from stepscope_tui.monitor.actions import within
from stepscope_tui.monitor.screens.base import bindings, set_title
from stepscope_tui.monitor.views.rows import Rows, cell, choice, message
from stepscope_tui.monitor.widgets.pane import Pane

T = TypeVar("T")


class Prompt(ModalScreen[str | None], inherit_bindings=False):
    BINDINGS = bindings("picking")

    def __init__(
        self,
        title: str,
        hint: str,
        value: str = "",
        *,
        secret: bool = False,
        on_change: Callable[[str], None] = lambda _: None,
    ) -> None:
        super().__init__()
        self._input = Input(value, hint, password=secret, compact=True)
        self._input.cursor_blink = False
        self._title, self._on_change = title, on_change

    def compose(self) -> ComposeResult:
        with Vertical(classes="panel dialog") as frame:
            set_title(frame, text.one_line(self._title), "enter accepts · esc goes back")
            yield self._input

    def on_mount(self) -> None:
        self.set_focus(self._input)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("previous", "next")

    def on_input_changed(self, event: Input.Changed) -> None:
        if self.is_active:
            self._on_change(event.value)

    def action_accept(self) -> None:
        if self.is_active:
            self.dismiss(self._input.value)

    def action_back(self) -> None:
        self.dismiss(None)


@dataclass(frozen=True)
class Option(Generic[T]):
    value: T
    row: Callable[[int], Text]
    """Given the width."""

    @cached_property
    def words(self) -> str:
        return self.row(240).plain.casefold()


class Picker(ModalScreen[T | None], inherit_bindings=False):
    """Typing narrows the options."""

    BINDINGS = bindings("picking")

    def __init__(
        self,
        title: str,
        note: str,
        options: Sequence[Option[T]],
        *,
        typed: Callable[[str], T] | None = None,
        while_: Callable[[], bool] = lambda: True,
    ) -> None:
        """`typed` makes a value of text that matches no option. It closes once `while_` is false."""
        super().__init__()
        self._title, self._note, self._typed, self._while = title, note, typed, while_
        self._options = self._shown = options
        self._index, self._query = 0, ""
        self._input = Input(placeholder="type to narrow the list", compact=True)
        self._input.cursor_blink = False

    def compose(self) -> ComposeResult:
        with Vertical(classes="panel dialog") as frame:
            set_title(frame, text.one_line(self._title), "↑/↓ move · enter chooses · esc goes back")
            frame.styles.height = min(max(len(self._options), 2), 18) + 5
            note = Pane("note", "line")
            note.show_line(lambda width: cell(self._note, width, "text.bold"))
            yield note
            yield self._input
            yield Pane("options")

    def on_mount(self) -> None:
        self.set_focus(self._input)
        self.set_interval(0.1, lambda: None if self._while() or not self.is_active else self.action_back())
        self._draw()

    def on_input_changed(self) -> None:
        self._draw()

    def action_next(self, by: int = 1) -> None:
        self._narrow()
        self._index = (self._index + by) % max(len(self._shown), 1)
        self._draw()

    def action_previous(self) -> None:
        self.action_next(-1)

    def action_accept(self, index: int | None = None) -> None:
        self._narrow()
        if not self.is_active:
            return
        if self._shown:
            self.dismiss(self._shown[self._index if index is None else index].value)
        elif self._typed:
            self.dismiss(self._typed(self._query))

    def action_back(self) -> None:
        self.dismiss(None)

    def _narrow(self) -> None:
        if (query := self._input.value.strip()) != self._query:
            words, self._query, self._index = query.casefold().split(), query, 0
            self._shown = [each for each in self._options if all(word in each.words for word in words)]

    def _draw(self) -> None:
        self._narrow()
        none = "enter takes it as typed" if self._typed else "No option matches"
        self.get_widget_by_id("options", Pane).show(partial(_sheet, self._shown, self._index, none))


def _sheet(options: Sequence[Option[T]], selected: int, none: str, width: int, height: int) -> Rows:
    def row(index: int) -> Text:
        return choice(options[index].row(width - 1), width, index == selected, f"screen.accept({index})")

    return Rows(len(options), row, [selected]) if options else message(width, height, none)


async def take_in_order(dialog: "Prompt | Picker[Any]", key: Key) -> bool:
    """Obey a key that is no text, after those before it and before the next. Says whether it was one.

    Textual would pass it up a chain of queues, and keys typed right after enter would end up in the text.
    """
    if key.is_printable or (bound := dialog.active_bindings.get(key.key)) is None:
        return False
    for widget in (dialog.query_one(Input), dialog):
        caught_up = asyncio.Event()
        if widget.call_later(caught_up.set):
            with suppress(TimeoutError):  # it may be closing
                await asyncio.wait_for(caught_up.wait(), 1)
    if own := next((action for action in within("picking") if key.key in action.keys), None):
        await dialog.app.run_action(own.call, dialog)
    else:
        await dialog.app.run_action(bound.binding.action, bound.node)
    return True
