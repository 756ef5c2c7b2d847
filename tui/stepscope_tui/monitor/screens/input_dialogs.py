"""This module defines the dialogs that take typing: a line of text, and a choice from a list."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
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
from stepscope_tui.monitor.views.rows import Rows, cell, message
from stepscope_tui.monitor.widgets.row_list import RowList
from stepscope_tui.monitor.widgets.text_block import TextBlock

T = TypeVar("T")


class Prompt(ModalScreen[str | None], inherit_bindings=False):
    """This dialog asks for a line of text, and closes with None if the user goes back."""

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
    """An option of a picker has a value, and a row that shows it."""

    value: T
    row: Callable[[int], Text]
    """It is given the width."""

    @cached_property
    def words(self) -> str:
        return self.row(240).plain.casefold()


class Picker(ModalScreen[T | None], inherit_bindings=False):
    """This dialog asks for one of some options, which typing narrows."""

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
        self._query, self._list = "", RowList("options")
        none = "enter takes it as typed" if typed else "No option matches"
        self._no_match = TextBlock(lambda width, height: message(width, height, none), id="no-match")
        self._input = Input(placeholder="type to narrow the list", compact=True)
        self._input.cursor_blink = False

    def compose(self) -> ComposeResult:
        with Vertical(classes="panel dialog") as frame:
            set_title(frame, text.one_line(self._title), "↑/↓ move · enter chooses · esc goes back")
            frame.styles.height = min(max(len(self._options), 2), 18) + 5
            yield TextBlock(lambda width, _: Rows.of([cell(self._note, width, "text.bold")]), id="note")
            yield self._input
            yield self._list
            yield self._no_match

    def on_mount(self) -> None:
        self.set_focus(self._input)
        self.set_interval(0.1, lambda: None if self._while() or not self.is_active else self.action_back())
        self._draw()

    def on_input_changed(self) -> None:
        self._narrow()

    def on_option_list_option_selected(self) -> None:
        self.action_accept()

    def action_next(self, by: int = 1) -> None:
        self._narrow()
        self._list.select(((self._list.highlighted or 0) + by) % max(len(self._shown), 1))

    def action_previous(self) -> None:
        self.action_next(-1)

    def action_accept(self) -> None:
        self._narrow()
        if not self.is_active:
            return
        if self._shown:
            self.dismiss(self._shown[self._list.highlighted or 0].value)
        elif self._typed:
            self.dismiss(self._typed(self._query))

    def action_back(self) -> None:
        self.dismiss(None)

    def _narrow(self) -> None:
        if (query := self._input.value.strip()) != self._query:
            words, self._query = query.casefold().split(), query
            self._shown = [each for each in self._options if all(word in each.words for word in words)]
            self._draw()

    def _draw(self) -> None:
        shown = self._shown
        self.set_class(not shown, "-empty")
        self._list.show(len(shown), lambda index, width: shown[index].row(width), 0)


async def take_in_order(dialog: "Prompt | Picker[Any]", key: Key) -> bool:
    """Handle a key that is not text in the order in which it was typed, and return whether it was such a key.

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
