"""Help, and the question before leaving a live run."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import ClassVar, Literal

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from stepscope_tui import text
from stepscope_tui.monitor.actions import Action, within
from stepscope_tui.monitor.base import bindings
from stepscope_tui.monitor.pane import Pane
from stepscope_tui.monitor.views.sheet import Sheet, cell, clickable, heading

Answer = Literal["leave", "stop"]

_SIGNS = (
    ("◐", "accent", "running"),
    ("✓", "good", "passed, or allowed"),
    ("✗", "bad", "failed, or an error"),
    ("⊘", "warn", "invalid, or interrupted"),
    ("○", "muted", "not graded"),
    ("!", "warn", "blocked by a hook"),
    ("~", "warn", "stale, or refused"),
    ("▶", "accent", "what the model chose"),
    ("▷", "rival", "what else it weighed"),
    (text.UNKNOWN, "muted", "unknown, never zero"),
)
_KEYS_WIDTH, _SIGNS_WIDTH = 46, 25


class Help(ModalScreen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,question_mark,ctrl+c", "dismiss"),
        Binding("j,J,down,pagedown", "turn(1)"),
        Binding("k,K,up,pageup", "turn(-1)"),
    ]

    def __init__(self, actions: Sequence[Action]) -> None:
        super().__init__()
        keys = [heading("KEYS", _KEYS_WIDTH)]
        keys += [cell(" ".join(each.shown_keys), 11, "accent.bold") + Text(each.title) for each in actions]
        signs = [heading("SIGNS", _SIGNS_WIDTH)]
        signs += [Text.assemble((sign, f"{ink}.bold"), " ", meaning) for sign, ink, meaning in _SIGNS]
        self._rows = [
            cell(key, _KEYS_WIDTH + 2) + sign for key, sign in zip_longest(keys, signs, fillvalue=Text())
        ]

    def compose(self) -> ComposeResult:
        pane = Pane("help", "panel dialog")
        pane.border_title, pane.border_subtitle = "HELP", "esc closes"
        pane.styles.height = len(self._rows) + 2
        pane.show(lambda _width, _height: Sheet.of(self._rows))
        yield pane

    def on_click(self) -> None:
        self.dismiss()

    def action_turn(self, direction: int) -> None:
        self.query_one(Pane).turn(direction)


class Leaving(ModalScreen[Answer | None], inherit_bindings=False):
    BINDINGS = bindings("leaving")

    def __init__(self, run_id: str) -> None:
        super().__init__()
        self._run_id = text.one_line(run_id)

    def compose(self) -> ComposeResult:
        later = {"leave": f"stepscope watch {self._run_id}", "stop": f"stepscope resume {self._run_id}"}
        rows = [Text("The run is still going. What should become of it?", "text.bold")]
        for action in within("leaving"):
            key = cell(Text(f" {action.shown_keys[0]} ", "accent.chip"), 7)
            hint = f"later: {later[action.name]}" if action.name in later else ""
            rows += [
                Text(),
                clickable(Text.assemble(key, cell(action.title, 19), (hint, "muted")), action.call),
            ]
        pane = Pane("leaving", "panel dialog")
        pane.border_title = "QUIT"
        pane.show(lambda _width, _height: Sheet.of(rows))
        yield pane

    def action_leave(self) -> None:
        self.dismiss("leave")

    def action_stop(self) -> None:
        self.dismiss("stop")

    def action_back(self) -> None:
        self.dismiss(None)
