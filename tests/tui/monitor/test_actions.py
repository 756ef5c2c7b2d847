from collections import Counter
from pathlib import Path

import pytest

from stepscope_tui.monitor.actions import HEADINGS, within
from stepscope_tui.monitor.app import Monitor
from stepscope_tui.monitor.asking import Picker
from stepscope_tui.monitor.compare_screen import CompareScreen
from stepscope_tui.monitor.dialogs import Confirm, Leaving
from stepscope_tui.monitor.grid_screen import GridScreen
from stepscope_tui.monitor.picture_screen import PictureScreen
from stepscope_tui.monitor.reader_screen import ReaderScreen
from stepscope_tui.monitor.report_screen import ReportScreen
from stepscope_tui.monitor.run_screen import RunScreen
from stepscope_tui.monitor.runs_screen import RunsScreen

MANUAL = Path(__file__).parents[3] / "docs" / "monitor.md"
SCREENS = [RunScreen, RunsScreen, GridScreen, CompareScreen, ReaderScreen, PictureScreen, ReportScreen]
SCOPES = {screen: screen.scopes for screen in SCREENS} | {
    Picker: ["picking"],
    Confirm: ["asking"],
    Leaving: ["leaving"],
}


def test_the_documented_key_map_is_the_action_table():
    tables = []
    for scope, heading in HEADINGS.items():
        rows = [
            f"| {' '.join(f'`{key}`' for key in each.shown_keys)} | {each.title} |" for each in within(scope)
        ]
        tables.append("\n".join([f"| Key | {heading} |", "|---|---|", *rows]))
    expected = "\n\n".join(tables)
    assert f"\n\n{expected}\n\n" in MANUAL.read_text(encoding="utf-8"), expected


@pytest.mark.parametrize("screen", SCOPES)
def test_every_action_has_its_method_and_no_key_has_two_meanings(screen):
    actions = within(*SCOPES[screen])
    for action in actions:
        assert hasattr(Monitor if action.scope == "everywhere" else screen, f"action_{action.name}"), action
        assert not action.needs or hasattr(screen, action.needs), action
    assert set(Counter(key for action in actions for key in action.keys).values()) == {1}
