import pytest

from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.store.reader import StoreReader
from stepscope_tui.monitor import theme
from stepscope_tui.monitor.state.run_view import RunViewState
from stepscope_tui.monitor.widgets.screenshot import picture
from tui.monitor.driving import NARROW, WIDE, monitor
from tui.monitor.recorded import Recording, finished_run

both_sizes = pytest.mark.parametrize("size", [WIDE, NARROW])


@both_sizes
async def test_replay_opens_paused_on_step_one_and_shows_the_whole_step(db, ids, size):
    async with monitor(db, size, attempt_ids=ids[:1]) as user:
        await user.sees("step 1/3", "paused", "books.example/page-1", "1/60", "$0.01/$0.50", no=["PASSED"])
        await user.sees("FINISHED", "3/3", "✓1 ✗1 ⊘1", "$0.10/$5.00", "pace 0.5 s", "178 ms", "(reported)")
        await user.sees("scripted", "web", "fixer", "false done", "truncated")
        assert "61%" in user.line("▶ CLICK")
        assert "30%" in user.line("SCROLL_DOWN")
        assert "88%" in user.line("▶ [2] Dune")
        await user.press("l")
        await user.sees("step 2/3", "page-2", "2/60", no=["page-1"])


@both_sizes
async def test_tabs_show_page_picture_request_diff_output_and_ledger(db, ids, size):
    past_step = ["tab"] if size == NARROW else []
    async with monitor(db, size, run_id="7f3a") as user:
        await user.press(*past_step)
        await user.sees("PAGE", "Science fiction shelf")
        assert "88%" in user.line("▶ [2] link")
        assert "12%" in user.line("▷ [3] link")
        await user.press("tab")
        await user.sees("SCREENSHOT", "▶ Dune 88%", "▷ Add to basket 12%", "Science fiction shelf")
        await user.press("tab")
        await user.sees('"asked": "step 3"', '"answer": 42', no=["▶ Dune"])
        await user.press("j", *past_step)
        await user.sees("DIFF", "till.py", "8 +     return round(sum(items), 2)", "+1 −1")
        await user.press("g")
        if size == NARROW:  # there the tab was asked for, so it does not give way
            await user.sees("Nothing has changed yet")
            await user.press("tab")
        await user.sees("OUTPUT", "SAID", "│ def total(items): ...", "exit 0")
        await user.press("G")
        if size != NARROW:
            await user.sees("DIFF")
            await user.press("tab")
        await user.press("tab", "tab")
        await user.sees("RETRY LEDGER", "c0ffee01", "↻ the same change")
        await user.press("shift+tab")
        await user.sees("REQUEST", '"messages": []')


async def test_mouse_selects_attempts_steps_tabs_and_footer_keys(db, ids):
    async with monitor(db, run_id="7f3a") as user:
        await user.click("rounding")
        await user.sees("step 5/5")
        await user.click("!━")
        await user.sees("step 2/5", "[!]")
        await user.click("sed -i")
        await user.sees("step 3/5")
        await user.click("Output")
        await user.sees("OUTPUT")
        await user.click("? help")
        await user.sees("SIGNS")


async def test_resizing_turns_the_right_pane_into_a_tab_and_back(db, ids):
    async with monitor(db, run_id="7f3a") as user:
        await user.sees("OPERATION", "ELEMENTS")
        assert "✓1 ✗0 ⊘1    $0.05" in user.line("│ jev     ")
        await user.pilot.resize_terminal(*NARROW)
        await user.sees("STEP  Page", "▶ CLICK", no=["ELEMENTS"])
        await user.press("shift+tab")
        await user.sees("ALL", "1 CLICK", "3 CLICK")
        await user.pilot.resize_terminal(20, 5)
        await user.pilot.resize_terminal(*WIDE)
        await user.sees("OPERATION", "ELEMENTS")


async def test_help_palette_and_theme_offer_only_what_works(db, ids):
    async with monitor(db, NARROW, run_id="7f3a") as user:
        await user.sees(no=["f live", "S stop"])
        await user.press("f", "p", "S", "n", "question_mark")
        await user.sees("Next attempt", "blocked by a hook", no=["Next marked"])
        await user.press("escape", "t")
        assert user.app.theme == theme.LIGHT
        await user.press("colon", *"first")
        await user.sees("First step", no=["Next attempt"])
        await user.press("enter")
        await user.sees("step 1/3")
        await user.press("ctrl+p")
        await user.sees("Change their order")
        await user.press("escape")
        await user.sees(no=["Change their order"])
        await user.press("q")
        await user.exits()


async def test_without_colour_every_state_still_has_a_sign(db, ids, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with monitor(db, attempt_ids=ids[1:2]) as user:
        await user.sees("▌✗ rounding", "✓ dune", "⊘ basket", "Diff  OUTPUT", "[●]", "■ FINISHED")
        assert user.app.no_color


async def test_long_panes_scroll_and_the_chosen_element_comes_into_view(db):
    run = Recording(db)
    attempt = run.start(0)
    page = {"labels": [f"Book {index}" for index in range(1, 301)]}
    attempt.click(
        page=page, target_key="200", target_probabilities={"click_target": {"200": 0.7, "190": 0.3}}
    )
    attempt.end(checks=[(f"check number {index}.", True) for index in range(45)])
    run.end()
    async with monitor(db, run_id=run.id) as user:
        await user.sees("▶ [200] link", "▷ [190] link", no=["Book 210", "number 30."])
        for down, up in [("J", "K"), ("pagedown", "pageup")]:
            await user.press(down)
            await user.sees("Book 210")
            await user.press(up)
            await user.sees(no=["Book 210"])
        await user.press("right_square_bracket")
        await user.sees("number 30.")
        await user.press("left_square_bracket")
        await user.sees(no=["number 30."])


async def test_what_is_unknown_shows_as_a_dash_and_never_as_a_bar(db):
    run = Recording(db)
    unknown = {"cost_usd": None, "cost_source": None}
    run.start(0).click(call=unknown, probabilities=None, target_probabilities={})
    async with monitor(db, run_id=run.id) as user:
        await user.sees("cost – (unknown)", "≥ $0.00 (1 unknown)", no=["█", "▏", "%"])
        assert "–" in user.line("▶ CLICK")
        assert "–" in user.line("▶ [2] Dune")


async def test_verifier_turns_are_nested_and_a_continued_request_is_whole(db):
    run = Recording(db)
    attempt = run.start(1)
    attempt.bash("ls", "till.py")
    attempt.begin()
    attempt.call('"second turn"]}', continues=len('{"messages":['), reasoning=Blob.of("a hunch"))
    attempt.emit(ev.Decided, operation="DONE")
    turn = {"hook": "verifier", "model": "opus", "round": 1, "turn": 1}
    attempt.emit(
        ev.VerifierTurn, **turn, said="Trying a refund", command="python try.py", output=Blob.of("-0.1")
    )
    attempt.emit(ev.HookVerdict, hook="verifier", verdict="block", reason="Refunds are wrong", opinion="FAIL")
    async with monitor(db, run_id=run.id) as user:
        await user.sees(
            "┃ verifier · opus", "┃ Trying a refund", "┃ $ python try.py", "┃ │ -0.1", "block (FAIL)"
        )
        await user.press("tab")
        await user.sees('"messages": [', '"second turn"', "a hunch")


def test_the_screenshot_has_a_box_around_the_target_only(db, ids):
    image = picture(RunViewState(StoreReader(db), replayed=ids[:1]).step_view)
    white = (255, 255, 255)
    assert image.getpixel((98, 60)) != white
    assert image.getpixel((140, 65)) == image.getpixel((20, 20)) == white


async def test_the_list_of_runs_waits_for_a_store_marks_live_runs_and_opens_them(db):
    async with monitor(db, NARROW) as user:
        await user.sees("No runs in this store yet", "stepscope demo", no=["enter open"])
        assert not db.exists()
        finished_run(db)
        Recording(db, "beef0002", suite="newer")
        await user.sees("newer", "shop", "1 live")
        assert "LIVE" in user.line("newer")
        assert "FINISHED" in user.line("shop")
        await user.press("down", "up", "j", "k", "enter")
        await user.sees("Waiting for the first attempt", "esc back")
        await user.press("escape", "j", "enter")
        await user.sees("ATTEMPTS", "PASSED")
        await user.press("escape")
        await user.sees("RUNS")
        assert user.app.session.last_run == "7f3a0001"
