"""A tour per group of screens. Each fails unless it pressed every key of its scopes while that key worked."""

import pytest

from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.store.reader import StoreReader
from stepscope_tui.monitor import theme
from stepscope_tui.monitor.actions import ACTIONS, within
from tui.monitor.driving import NARROW, monitor
from tui.monitor.recorded import Recording, contest, finished_run, long_run

TOURS = {}
THREE_PANES = (124, 32)


def tour(*scopes):
    def register(function):
        TOURS[function] = scopes
        return function

    return register


@tour("jumps", "steps", "step")
async def stepping(db):
    ids = finished_run(db)[1]
    async with monitor(db, THREE_PANES, attempt_ids=ids[:1]) as user:
        await user.does(("h", "step 1/3"), ("l", "step 2/3"), ("right", "step 3/3"), ("left", "step 2/3"))
        await user.does(
            ("z", "▶ CLICK Dune 61%"), ("l", "page-3"), ("z", "STEP 3"), ("Z Z Z Z z escape", "ATTEMPTS")
        )
        await user.does(("left_curly_bracket", "step 1/3"), ("right_curly_bracket", "step 3/3"))
        await user.does(
            ("w T", "Open the details of Dune", "▶ CLICK Dune"), ("escape number_sign", "GO TO STEP")
        )
        await user.type("2")
        await user.sees("STEP 2")
        await user.does(("home", "step 1/3"), ("minus minus minus", "0.25x"), ("space", "▶ 0.25x"))
        await user.does(("space", "paused 0.25x"), ("plus equals_sign plus plus plus plus plus", "16x"))
        await user.does(("space", "step 3/3", "PASSED"), ("Y", "Copied the id"))
        assert user.app.clipboard == ids[0]
        await user.does(("a", "A SECOND MODEL", "haiku"), ("escape", "ATTEMPTS"))
        await user.does(("j", "step 5/5"), ("g", "step 1/5"), ("n", "step 2/5", "tests ! block: 2 failed"))
        await user.does(("l", "step 3/5"), ("m", "BOOKMARK STEP 3"))
        await user.type("the fix")
        await user.does(("G", "step 5/5"), ("N", "step 4/5"), ("N", "step 3/5", "[◆]", "◆ the fix"))
        assert StoreReader(db).bookmarks("7f3a0001") == {(ids[1], 3): "the fix"}
        await user.does(("y", "Copied the diff"), ("enter", "STEP 3 · rounding · Diff"), ("escape m", "[±]"))
        await user.does(("g e", "step 3/5"), ("G E", "step 3/5"))
        assert user.app.clipboard.startswith("diff --git") and not StoreReader(db).bookmarks("7f3a0001")
        await user.does(("tab", "OUTPUT"), ("shift+tab", "DIFF"), ("k", "step 3/3"), ("j", "step 3/5"))
        await user.does(
            ("end", "step 5/5"), ("J K pagedown pageup right_square_bracket left_square_bracket", "FAILED")
        )
        for key, word, shown in (
            ("L", "Lied", "◆ #lied"),
            ("M", "oops", "#lied · #oops"),
            ("M", "a b", "one word"),
        ):
            await user.does((key, "LABEL"))
            await user.type(word)
            await user.sees(shown)
        await user.does(("slash", "FILTER"))
        await user.type("label:oops")
        await user.does(("", "1/3 label:oops"), ("L", "LABEL THE ATTEMPT"))
        await user.type("lied")
        await user.sees("◆ #oops", no=["#lied"])
        return user


@tour("transcript")
async def scrolling(db):
    async with monitor(db, NARROW, attempt_ids=[long_run(db, 90, 50)]) as user:
        await user.does(
            ("T", "TASK", "25 more lines"), ("enter", "line 5 of part 1"), ("enter", "25 more lines")
        )
        await user.does(("o", "line 5 of part 1"), ("o J space pagedown", "part_7"), ("K pageup K K", "TASK"))
        await user.press("j", "down")
        await user.sees(no=["TASK"])
        await user.does(("k up", "TASK"), ("x x", "step 80/90", "✗ exit 1"), ("X", "step 40/90"))
        await user.does(("n", "step 50/90"), ("N", "step 40/90"), ("y", "Copied step 40"), ("slash", "FIND"))
        assert "$ pytest -q" in user.app.clipboard
        await user.type("LINE 17 of part 63")
        await user.does(("", "step 63/90", "line 17 of part 63"), ("tab", "step 63/90", "TURN"))
        await user.does(("T", "j/k scroll"), ("T", "TURN"), ("T", "j/k scroll"), ("escape", "TURN"))
        return user


@tour("attempts", "compare", "grid")
async def finding(db):
    ids = contest(db)[1]
    async with monitor(db, THREE_PANES, run_id="7f3a") as user:
        run_view = user.app.screen.state

        def listed():
            return [ids.index(attempt.id) for attempt in run_view.attempts]

        await user.does(("j down", ids[2]), ("k up", ids[0]), ("slash", "FILTER"))
        await user.type("reason:stuck")
        await user.sees("2/6 reason:stuck", ids[1], no=["emma"])
        await user.does(("escape", "emma"), ("O O", "by model"))
        assert listed() == [1, 4, 0, 3, 2, 5]
        await user.does(("O O O O O ctrl+f", "SEARCH"))
        await user.type("YOUR BASKET")
        await user.sees("in 4 steps", "step 3/3", "[*]", ids[0])
        assert listed() == [0, 3, 4, 5]
        await user.does(("n", ids[3]), ("N N", ids[5]), ("escape v k k k k v", "2 picked"))
        await user.does(
            ("c", "A · local", "B · haiku", "2 tasks"), ("escape escape c", "C · local", "≠ from step 2")
        )
        await user.does(
            ("d w", "step 2/3  ≠", "FAILED  stuck"), ("tab", "ELEMENTS"), ("J K pagedown pageup", "PAGE")
        )
        await user.does(("j down k up j enter", "ATTEMPTS", "STEP 2", ids[1]), ("escape", "ONE CLOCK"))
        await user.does(("escape r", "RESULTS", ids[1]), ("l", ids[2]), ("j", ids[5]), ("h left", ids[3]))
        await user.does(
            ("k", ids[0]), ("down right up down", ids[4]), ("c", "no difference"), ("d", "throughout")
        )
        await user.does(
            ("escape r", "ATTEMPTS"), ("r escape", "ATTEMPTS"), ("r j enter", "STEP 3 · emma", ids[4])
        )
        live = Recording(db, "beef0002")
        attempts = [live.start(0), live.start(2)]
        for attempt in attempts:
            attempt.click()
        user.app.session.navigator.compare([attempt.id for attempt in attempts])
        attempts[1].click()
        await user.sees("step 1/2", "f live")
        await user.does(("f", "step 2/2", "▶ live"))
        user.app.session.navigator.open_run("7f3a")
        await user.does(("ctrl+g", "SEARCH EVERY RUN"))
        await user.type("re:(")
        await user.sees("is faulty")
        return user


@tour("hits")
async def searching(db):
    contest(db)
    async with monitor(db, NARROW) as user:
        await user.does(("ctrl+f", "SEARCH EVERY RUN"))
        await user.type("re:your b.sket")
        await user.sees("HITS", "4 steps in 4 attempts of 1 run", "1 in your basket", "jev 2")
        await user.does(("j down k up enter", "step 3/3"), ("escape", "HITS"), ("escape", "RUNS"))
        return user


@tour("runs", "report", "asking")
async def housekeeping(db):
    contest(db, run_id="aaaa0001", name="night run")
    finished_run(db, run_id="bbbb0002", suite="till")
    live = Recording(db, "cccc0003", suite="newest")
    async with monitor(db, NARROW) as user:
        await user.does(("D", "A live run cannot be deleted"), ("O O", "by passes"))
        user.app.clear_notifications()
        assert "night run" in user.lines()[3]
        await user.does(("k up j down k k R", "PASS RATE", "2/2", "1/2"), ("j down k up", "Run aaaa0001"))
        await user.does(
            ("J space pagedown", "haiku: 50% at"),
            ("K pageup K", "PASS RATE"),
            ("R", "RUNS"),
            ("R escape", "RUNS"),
        )
        await user.does(
            ("r", "RESULTS"), ("enter", "ATTEMPTS"), ("escape escape enter", "night run", "ATTEMPTS")
        )
        await user.does(("escape c", "COMPARE RUNS"))
        await user.type("till")
        await user.sees("REPORT", "Run night run (aaaa0001)", "Run bbbb0002")
        await user.does(("escape ctrl+f", "SEARCH EVERY RUN"), ("escape ctrl+g", "SEARCH EVERY RUN"))
        await user.does(("escape slash", "FILTER"))
        await user.type("till")
        await user.sees("bbbb0002", no=["aaaa0001", "FILTER"])
        for refusal in ("n", "escape", "ctrl+c"):
            await user.does(("D", "Delete run bbbb0002 of till, with 3 attempts?"))
            await user.press(refusal)
            await user.sees("3 runs", no=["Delete run"])
        await user.does(("D", "cannot be undone"), ("y", "No run matches"), ("escape", "night run", "2 runs"))
        assert [run.id for run in StoreReader(db).runs()] == [live.id, "aaaa0001"]
        return user


@tour("reader", "everywhere")
async def reading(db):
    run = Recording(db)
    request = "\n".join(f"line {number}." + " and so on" * 5 for number in range(1000))
    run.start(0).click(call={"request": request, "reasoning": Blob.of("a hunch")})
    async with monitor(db, NARROW, run_id=run.id) as user:
        await user.does(("enter", "line 0.", "page 1/3"), ("j down", "line 21."), ("k up", "line 0."))
        await user.does(("J space pagedown", "line 57."), ("K pageup K", "line 0."), ("l right", "page 3/3"))
        await user.does(("h left l k", "page 1/3"), ("j", "page 2/3"), ("G", "line 999."), ("g", "line 0."))
        await user.does(("end", "line 999."), ("home", "line 0."), ("slash", "FIND"))
        await user.type("50.")
        await user.does(("", "line 50."), ("n", "line 150."), ("y", "Copied the request"))
        assert user.app.clipboard == request
        await user.does(
            ("tab", '"answer": 42'), ("tab", "a hunch"), ("shift+tab", "REPLY"), ("enter", "ATTEMPTS")
        )
        await user.does(("enter escape question_mark", "SIGNS"), ("escape t colon", "Search for commands"))
        assert user.app.theme == theme.LIGHT
        await user.does(("escape ctrl+p", "Search for commands"), ("escape", "ATTEMPTS"))
        user.app.session.engines.run_ids.append(run.id)
        await user.does(("q", "still going"), ("b ctrl+c", "still going"), ("b", "ATTEMPTS"))
        return user


@tour("steering", "run", "picking")
async def steering(db):
    run = Recording(db)
    dune, rounding, basket = (run.start(position) for position in range(3))
    dune.click()
    rounding.bash("ls", "till.py")
    async with monitor(db, THREE_PANES, run_id=run.id) as user:

        async def sends(name, attempt=None):
            def sent():
                return run.commands() and (run.last_command().name, run.last_command().attempt_id)

            await user.until(lambda: sent() == (name, attempt and attempt.id), name)
            return run.last_command()

        await user.sees("p hold")
        await user.does(("p", "HOLDING at its next decision"))
        await sends("hold", dune)
        dune.click("held")
        await user.sees("1 HELD", "HELD at step 2", "‖ dune", no=["p hold"])
        await user.does(("o", "OVERRIDE STEP 2"), ("down down up enter", "ATTEMPTS"))
        chosen = await sends("override", dune)
        assert (chosen.step, chosen.choice) == (2, ev.Choice(operation="DONE"))
        await user.does(
            ("o", "OVERRIDE"), ("escape", "ATTEMPTS"), ("o", "OVERRIDE"), ("ctrl+c s", "ATTEMPTS")
        )
        await sends("step", dune)
        await user.press("p")
        await sends("release", dune)
        dune.release()
        await user.does(("P", "P release all"))
        await sends("hold")
        await user.press("P")
        await sends("release")
        basket.click("held")
        await user.sees("1 HELD: basket", "H go there")
        await user.does(("H", "HELD at step 1: 41% is below 50%"), ("k o", "MESSAGE TO fixer (scripted)"))
        await user.type("Mind refunds")
        assert (await sends("message", rounding)).text == "Mind refunds"
        await user.does(("x", "Cancel rounding"), ("y", "ATTEMPTS"))
        await sends("cancel", rounding)
        await user.does(
            ("F", "FORK rounding AT STEP 1"), ("enter", "Which model", "haiku"), ("escape", "ATTEMPTS")
        )
        await user.does(
            ("f", "STEP 1 · basket", "following"), ("r", "RESULTS", "HELD"), ("r R", "REPORT", "1 HELD")
        )
        await user.does(("R b", "BOARD"), ("b S", "1 held attempt will go on waiting"))
        await user.does(("b escape", "RUNS", "1 HELD"))
        assert run.commands() == [
            "hold",
            "override",
            "step",
            "release",
            "hold",
            "release",
            "message",
            "cancel",
        ]
        user.app.session.navigator.open_attempt(contest(db, run_id="beef0002")[1][1])
        await user.does(("B", "MONEY LIMIT"), ("enter", "up to 20 times"), ("y", "Blame failed"))
        return user


@tour("board")
async def triage(db):
    run = Recording(db)
    dune, rounding, basket = (run.start(position) for position in range(3))
    dune.click()
    for _ in range(3):
        rounding.bash("ls", "till.py")
    async with monitor(db, THREE_PANES, run_id=run.id) as user:

        async def sent(*commands):
            def so_far():
                return [(each.name, each.attempt_id) for each in run.log.commands(run.id).values()]

            await user.until(lambda: so_far()[-len(commands) :] == list(commands), commands)

        await user.does(("b", "⚑ 1 loop", "loop ×3", "rounding#1"), ("j", "dune#1"), ("down", "basket#1"))
        await user.does(("k", "2/3"), ("up", "1/3"), ("J", "3/3"), ("K", "1/3"), ("pagedown", "3/3"))
        await user.does(("pageup", "1/3"), ("G", "3/3"), ("home", "1/3"), ("end", "3/3"), ("g", "1/3"))
        await user.does(("T", "j/k scroll"), ("escape", "BOARD"))
        await user.does(("enter", "STEP 3 · rounding", "⚑ loop ×3"))
        await user.does(("escape", "BOARD"), ("space v", "2 marked"), ("c", "B · jev"), ("escape p", "BOARD"))
        await sent(("hold", rounding.id), ("hold", dune.id))
        await user.sees("p release", no=["p hold"])
        await user.press("p")
        await sent(("release", rounding.id), ("release", dune.id))
        await user.does(("escape slash", "FILTER"))
        await user.type("-loop")
        await user.does(("A", "2 marked · 2/3 -loop"), ("x", "Cancel 2 attempts: dune#1"), ("y", "BOARD"))
        await sent(("cancel", dune.id), ("cancel", basket.id))
        await user.does(("escape O", "by cost", "COST▾", "rounding#1"), ("P", "‖"))
        await sent(("hold", None))
        await user.does(("R", "REPORT"), ("R S", "Run 7f3a"), ("escape b", "ATTEMPTS"), ("escape", "RUNS"))
        return user


@tour("leaving")
async def leaving(db):
    """Each of the command's own live runs is asked about."""
    runs = [Recording(db, f"{letter * 4}0001") for letter in "abc"]
    async with monitor(db, NARROW, run_id="aaaa", owner=True) as user:
        user.app.session.engines.run_ids += ["bbbb0001", "cccc0001"]
        await user.does(("q", "Run cccc0001"), ("escape q", "Run cccc0001"), ("b q", "Run cccc0001"))
        await user.does(("l", "Run bbbb0001"), ("s", "Run aaaa0001"))
        await user.press("ctrl+c")
        await user.exits()
    assert [StoreReader(db).is_stopping(run.id) for run in runs] == [True, True, False]
    return user


@pytest.mark.parametrize("take", TOURS)
async def test_every_key_is_pressed_and_does_its_job(db, take):
    used = (await take(db)).used
    keys = {(action, key) for action in within(*TOURS[take]) for key in action.keys}
    assert [(action.name, key) for action, key in keys - used] == []


async def test_the_report_scrolls_on_a_machine_that_paints_slowly(db, monkeypatch):
    monkeypatch.setattr("textual.screen.UPDATE_PERIOD", 0.5)
    contest(db)
    async with monitor(db, NARROW) as user:
        await user.does(("R", "PASS RATE"), ("J J J", "haiku: 50% at"))


def test_every_action_is_on_a_tour():
    assert {action.scope for action in ACTIONS} == {scope for scopes in TOURS.values() for scope in scopes}
