import pytest

from stepscope.analysis import goal_sensitivity
from stepscope.analysis.contestants import entries
from stepscope.log import events as ev
from stepscope.store.editor import StoreEditor
from stepscope.store.reader import StoreReader
from tui.monitor.recorded import Recording

DUNE, FOUNDATION = {"1": 0.1, "2": 0.9}, {"1": 0.9, "2": 0.1}
NEARLY_DUNE = {"1": 0.12, "2": 0.88}


@pytest.mark.parametrize(
    ("openings", "flagged"),
    [
        ([("Dune", "/", DUNE), ("Foundation", "/", NEARLY_DUNE)], True),
        ([("Dune", "/", DUNE), ("Foundation", "/", FOUNDATION)], False),
        ([("Dune", "/", DUNE), ("Dune", "/", DUNE)], False),
        ([("Dune", "/", DUNE), ("Foundation", "/other", DUNE)], False),
        ([("a", "/", DUNE), ("b", "/", DUNE), ("c", "/other", DUNE), ("d", "/other", FOUNDATION)], False),
    ],
    ids=["flat", "moves", "one goal", "two pages", "flat on half of the pages"],
)
def test_a_model_is_flagged_if_the_goal_does_not_move_it(tmp_path, openings, flagged):
    plan = [
        ev.Planned(
            task=f"t{n}", kind="browser", model=model, setup="plain", repeat=1, scripted=model == "script"
        )
        for model in ("jev", "script", "mute")
        for n in range(len(openings))
    ]
    run = Recording(tmp_path / "store.db", plan=plan)
    for position, (goal, path, targets) in enumerate(openings * 3):
        attempt = run.start(position, goal)
        shares = {"probabilities": None} if plan[position].model == "mute" else {}
        page = {"url": f"http://books.example{path}", "text": f"It is 12:0{position}"}
        attempt.click(page=page, target_probabilities={"click_target": targets}, **shares)
        attempt.end()
    run.end()
    with StoreReader(run.db) as store:
        found = list(goal_sensitivity.warnings(store, entries(store, [store.run()])))
    assert len(found) == flagged
    assert all(
        "jev's probabilities barely move" in each and "1% at most, over 2 goals" in each for each in found
    )


def test_a_damaged_start_page_is_a_warning(tmp_path):
    plan = [ev.Planned(task="t", kind="browser", model="jev", setup="plain", repeat=1)]
    run = Recording(tmp_path / "store.db", plan=plan)
    attempt = run.start(0, "Dune")
    attempt.click()
    attempt.end()
    run.end()
    with StoreEditor(run.db) as store:
        store.db.execute("UPDATE blobs SET data = '' WHERE sha256 IN (SELECT page FROM steps)")
        (warning,) = goal_sensitivity.warnings(store, entries(store, [store.run()]))
    assert "jev was not checked" in warning and "is damaged" in warning
