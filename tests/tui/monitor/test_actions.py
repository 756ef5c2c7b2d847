from collections import Counter
from pathlib import Path

import pytest

from stepscope_tui.monitor.actions import ACTIONS, HEADINGS, within
from stepscope_tui.monitor.app import Monitor
from stepscope_tui.monitor.dialogs import Leaving
from stepscope_tui.monitor.run_screen import RunScreen
from stepscope_tui.monitor.runs_screen import RunsScreen

MANUAL = Path(__file__).parents[3] / "docs" / "monitor.md"
OWNERS = {"run": RunScreen, "runs": RunsScreen, "everywhere": Monitor, "leaving": Leaving}


def test_the_documented_key_map_is_the_action_table():
    tables = []
    for scope, heading in HEADINGS.items():
        rows = [
            f"| {' '.join(f'`{key}`' for key in each.shown_keys)} | {each.title} |" for each in within(scope)
        ]
        tables.append("\n".join([f"| Key | {heading} |", "|---|---|", *rows]))
    expected = "\n\n".join(tables)
    assert f"\n\n{expected}\n\n" in MANUAL.read_text(encoding="utf-8"), expected


def test_every_action_has_its_method():
    assert [each for each in ACTIONS if not hasattr(OWNERS[each.scope], f"action_{each.name}")] == []


@pytest.mark.parametrize("scopes", [("run", "everywhere"), ("runs", "everywhere"), ("leaving",)])
def test_no_key_has_two_meanings_on_one_screen(scopes):
    assert set(Counter(key for action in within(*scopes) for key in action.keys).values()) == {1}
