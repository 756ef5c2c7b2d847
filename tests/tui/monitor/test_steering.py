import os

import pytest

from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason
from stepscope.store import connect
from stepscope.store.reader import StoreReader
from stepscope_tui.monitor.screens.run import screen
from stepscope_tui.monitor.state.override_options import offers
from stepscope_tui.monitor.state.run_view import RunViewState
from tui.monitor.driving import NARROW, WIDE, monitor
from tui.monitor.recorded import SUITE, Recording

FIELD = {"role": "textbox", "label": "Secret", "operations": ["TYPE_TEXT"], "input_type": "password"}
SIZES = {"role": "combobox", "label": "Size", "operations": ["SELECT"], "options": ["S", "M"]}


def test_the_offers_are_exactly_the_options_of_the_step(db):
    Recording(db).start(0).click(page={"labels": ["Foundation", "Dune", FIELD, SIZES]})
    step_view = RunViewState(StoreReader(db)).step_view
    offered = {
        (each.choice.operation, each.choice.target_key): each.probability for each in offers(step_view, SUITE)
    }
    assert next(iter(offered.items())) == (("CLICK", "2"), pytest.approx(0.612 * 0.879))
    targets = [("CLICK", "1"), ("CLICK", "2"), ("TYPE_TEXT", "3"), ("SELECT", "4:1"), ("SELECT", "4:2")]
    assert set(offered) == {*targets, ("WAIT", None), ("DONE", None), ("BLOCKED", None)}
    assert offered["WAIT", None] is None
    assert "BACK" in [each.choice.operation for each in offers(step_view, {})]


async def test_overriding_an_attempt_that_is_not_held_holds_it_only_for_the_choice(db):
    run = Recording(db)
    attempt = run.start(0)
    attempt.click()
    async with monitor(db, NARROW, run_id=run.id) as user:

        async def asked(*names):
            await user.until(lambda: run.commands() == list(names), names)
            await user.sees("ATTEMPTS", no=["OVERRIDE", "HOLDING", "TYPE INTO"])
            run.log.db.execute("UPDATE commands SET command = 'seen'")

        run.commands = lambda every=run.commands: [name for name in every() if name != "seen"]
        await user.does(("o", "Holding it at its next decision"), ("escape",))
        await asked("hold", "release")

        await user.does(("o", "Holding it"))
        attempt.click("held")
        await user.does(("", "OVERRIDE STEP 2"), ("escape",))
        await asked("hold", "release")
        attempt.release()
        await user.sees(no=["HELD"])

        await user.does(("o", "Holding it"))
        attempt.click("held", page={"labels": ["Foundation", "Dune", FIELD]})
        await user.sees("OVERRIDE STEP 3")
        await user.type("secret")
        await user.does(("", "TYPE INTO Secret"), ("h u s h", "••••"), ("enter",))
        await asked("hold", "override", "release")
        override = list(StoreReader(db).commands(run.id).values())[-2]
        assert override.choice == ev.Choice(operation="TYPE_TEXT", target_key="3", text="hush")

        await user.does(("o", "OVERRIDE STEP 3"))
        attempt.release()  # by someone at another terminal
        await user.sees("The attempt no longer waits", no=["OVERRIDE"])
        assert run.commands() == []


async def test_a_hold_draws_the_following_screen_and_is_told_behind_another_screen(db):
    run = Recording(db)
    first, second = run.start(0), run.start(2, "Empty the basket")
    first.click()
    async with monitor(db, NARROW, run_id=run.id) as user:
        second.click("held")
        await user.sees("Empty the basket", "HELD at step 1: 41% is below 50%", "p release")
        await user.does(("enter", "REQUEST"))
        first.click("held")
        await user.sees("dune is held at step 2")
        run.die()
        await user.press("escape")
        await user.sees("INTERRUPTED", no=["HELD", "p hold"])


async def test_a_hold_of_all_can_be_released_at_once_while_steps_race(db, monkeypatch):
    monkeypatch.setattr(screen, "_RACING_STEPS", 0)
    monkeypatch.setattr(screen, "_RACING_SECONDS", 600)
    run = Recording(db)
    attempt = run.start(0)
    attempt.click()
    async with monitor(db, WIDE, run_id=run.id) as user:
        await user.sees("step 1/1")
        for _ in range(5):
            attempt.click()
        await user.sees("step 6/6")
        await user.press("P", "P")
        assert run.commands() == ["hold", "release"]


async def test_a_store_that_cannot_be_written_refuses_with_a_toast(db, ids, monkeypatch):
    live = Recording(db, "beef0002")
    live.start(0).click()
    db.chmod(0o444)
    if os.access(db, os.W_OK):  # nothing is read-only to root
        monkeypatch.setattr(connect, "_writable", lambda _: False)
    async with monitor(db, WIDE, run_id=live.id) as user:
        await user.does(("p", "The run cannot be steered", "read-only"), ("m", "BOOKMARK"))
        await user.does(
            ("enter", "The bookmark was not saved"), ("escape j D", "DELETE"), ("y", "was not deleted")
        )
    assert (live.commands(), StoreReader(db).bookmarks(live.id), len(StoreReader(db).runs())) == ([], {}, 2)


async def test_assisted_regraded_and_artifact_attempts_say_so(db):
    plan = [
        ev.Planned(task=task, kind=kind, model="jev", setup="plain", repeat=1)
        for task, kind in (("dune", "browser"), ("float", "artifact"))
    ]
    run = Recording(db, plan=plan)
    steered, artifact = run.start(0), run.start(1, "Build a floating block")
    steered.click("held")
    steered.emit(ev.Decided, operation="CLICK", target="Foundation", target_key="1", by="person")
    steered.release()
    steered.end()
    artifact.begin()
    artifact.call("{}")
    artifact.emit(ev.Decided, operation="REPLY", text="Here it is.")
    named = ev.Check(text="drag", passed=False, detail="drag is only named", points=1)
    artifact.emit(ev.Graded, checks=[named], evidence=Blob.of("<script>\nlet drag = 1\n</script>"))
    artifact.emit(ev.AttemptEnded, outcome=Outcome.PASSED, reason=Reason.DONE, score=3)
    artifact.emit(
        ev.Regraded, outcome=Outcome.FAILED, reason=Reason.WRONG, score=1, checks=[named], task=Blob.of("{}")
    )
    run.end()
    async with monitor(db, WIDE, run_id=run.id) as user:
        await user.sees("2/2", "✓0 ✗1 ⊘0 ✎1", "assisted, so not in the pass rate", "the model chose", "[✎]")
        await user.does(
            ("j", "ARTIFACT", "2 let drag = 1", "✗ drag: 1 point", "at first passed, done, score 3")
        )
        assert "↻ wrong" in user.line("✗ float")
        await user.does(("y", "Copied the artifact"))
