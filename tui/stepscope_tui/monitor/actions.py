"""The one action table. Keys, footer, palette, help and the documented key map all come from it."""

from dataclasses import dataclass
from typing import Literal

Scope = Literal["run", "runs", "everywhere", "leaving"]

HEADINGS: dict[Scope, str] = {
    "run": "In a run",
    "runs": "In the list of runs",
    "everywhere": "Everywhere",
    "leaving": "When asked about a live run",
}

_SHOWN = {
    "down": "↓",
    "up": "↑",
    "left": "←",
    "right": "→",
    "escape": "esc",
    "pagedown": "pgdn",
    "pageup": "pgup",
    "question_mark": "?",
    "colon": ":",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
}


@dataclass(frozen=True)
class Action:
    scope: Scope
    name: str
    """The method `action_<name>` of the scope's screen, or of the app."""
    keys: tuple[str, ...]
    title: str
    footer: str = ""
    """Its word in the footer; neighbours with the same word share an entry, as in `j/k attempt`."""
    rank: int = 0
    """A narrow footer drops the highest ranks first."""

    @property
    def shown_keys(self) -> list[str]:
        return [_SHOWN.get(key, key) for key in self.keys]

    @property
    def call(self) -> str:
        return f"{'app' if self.scope == 'everywhere' else 'screen'}.{self.name}"


ACTIONS = (
    Action("run", "next_attempt", ("j", "down"), "Next attempt", "attempt", 1),
    Action("run", "previous_attempt", ("k", "up"), "Previous attempt", "attempt", 1),
    Action("run", "previous_step", ("h", "left"), "Previous step", "step", 1),
    Action("run", "next_step", ("l", "right"), "Next step", "step", 1),
    Action("run", "first_step", ("g", "home"), "First step", "first/last", 5),
    Action("run", "last_step", ("G", "end"), "Last step", "first/last", 5),
    Action("run", "next_trouble", ("n",), "Next block or error", "block", 6),
    Action("run", "previous_trouble", ("N",), "Previous block or error", "block", 6),
    Action("run", "live", ("f",), "Back to live, and follow the action", "live", 2),
    Action("run", "next_tab", ("tab",), "Next tab", "view", 2),
    Action("run", "previous_tab", ("shift+tab",), "Previous tab"),
    Action("run", "scroll_tab_down", ("J", "pagedown"), "Scroll the open tab down", "scroll", 4),
    Action("run", "scroll_tab_up", ("K", "pageup"), "Scroll the open tab up", "scroll", 4),
    Action("run", "scroll_step_down", ("right_square_bracket",), "Scroll the step pane down"),
    Action("run", "scroll_step_up", ("left_square_bracket",), "Scroll the step pane up"),
    Action("run", "stop", ("S",), "Stop the run, after asking", "stop", 8),
    Action("run", "back", ("escape",), "Back to the list of runs", "runs", 3),
    Action("runs", "next_run", ("j", "down"), "Next run", "run", 1),
    Action("runs", "previous_run", ("k", "up"), "Previous run", "run", 1),
    Action("runs", "open", ("enter",), "Open the run", "open", 1),
    Action("everywhere", "switch_theme", ("t",), "Switch between dark and light", "theme", 9),
    Action("everywhere", "command_palette", ("colon", "ctrl+p"), "Command palette", "commands", 7),
    Action("everywhere", "help", ("question_mark",), "Help", "help"),
    Action("everywhere", "quit", ("q", "ctrl+c"), "Quit", "quit"),
    Action("leaving", "leave", ("l",), "Leave it running"),
    Action("leaving", "stop", ("s", "ctrl+c"), "Stop it"),
    Action("leaving", "back", ("escape", "b"), "Go back"),
)


def within(*scopes: Scope) -> list[Action]:
    return [action for action in ACTIONS if action.scope in scopes]
