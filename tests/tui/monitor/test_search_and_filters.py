import pytest
from textual.events import Key

from stepscope.kinds.browser.page import Element, Page
from stepscope.store.reader import StoreReader
from stepscope_tui.kinds.browser.page_changes import changes
from stepscope_tui.monitor.state import step_markers
from stepscope_tui.monitor.state.run_view import RunViewState
from tui.monitor.driving import NARROW, monitor
from tui.monitor.recorded import contest


@pytest.mark.parametrize(
    ("query", "tasks"),
    [
        ("JEV", ["dune", "basket"]),
        ("jev -passed", ["basket"]),
        ("false done", ["rounding"]),
        ("outcome:invalid", ["basket"]),
        ("model:dune", []),
        ("code is:scripted", ["rounding"]),
        ("a002", ["basket"]),
        ("0001", []),
        ("- task:", ["dune", "rounding", "basket"]),
    ],
)
def test_a_filter(db, ids, query, tasks):
    run_view = RunViewState(StoreReader(db))
    run_view.query = query
    run_view.relist()
    assert [attempt.task for attempt in run_view.attempts] == tasks


def test_only_a_narrow_lead_is_a_close_call(db):
    ids = contest(db)[1]
    assert [step_markers.close_call(step) for step in StoreReader(db).view(ids[1]).steps] == [False, True]


def test_changes_follow_elements_whose_numbers_shift():
    def page(text, *elements):
        listed = [
            Element(index=index, role="textbox", label=label, value=value, operations=[])
            for index, (label, value) in enumerate(elements, 1)
        ]
        return Page(url="", title="", text=text, elements=listed)

    before = page("Form", ("Name", None), ("Row", None), ("Row", None))
    changed = changes(before, page("Form\nSaved", ("Undo", None), ("Name", "Ada"), ("Row", None)))
    assert (changed.added, changed.altered, changed.lines) == ({1}, {2}, {"Saved"})
    assert [element.index for element in changed.gone] == [3]


async def test_the_grid_scrolls_to_any_contestant_and_opens_any_repeat(db):
    ids = contest(db, models=[f"model-{letter}" for letter in "abcde"], repeats=2)[1]
    async with monitor(db, NARROW, run_id="7f3a") as user:
        await user.does(("r", "2 →", "2/2 ✓✓"), ("l l l l", "← 2", "model-e"))
        await user.click("0/2 ✗✗")
        await user.does(("", "WHICH REPEAT?", "model-c"), ("down enter", "ATTEMPTS", ids[5]))
        await user.does(("slash x y z", "Nothing matches"), ("escape", "dune #1"), ("ctrl+f", "SEARCH"))
        await user.type("nowhere")
        await user.sees("No step holds “nowhere”")


async def test_keys_typed_ahead_wait_for_the_screen_that_the_first_of_them_opens(db, ids):
    async with monitor(db, NARROW) as user:
        await user.sees("enter open")
        for key in ("enter", "j", "g", "n"):
            user.app.post_message(Key(key, None))
        await user.sees("Round totals", "step 2/5")
