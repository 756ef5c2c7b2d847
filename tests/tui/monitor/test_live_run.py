import pytest
from textual.events import MouseScrollUp

from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason, RunStatus
from stepscope.store.reader import StoreReader
from stepscope_tui.monitor.state.run_view import LINGER_SECONDS, RunViewState
from tui.monitor.driving import NARROW, WIDE, monitor
from tui.monitor.recorded import PLAN, Recording


async def test_the_end_of_a_run_is_drawn_though_its_steps_raced(db):
    run = Recording(db)
    attempt = run.start(0)
    attempt.click()
    async with monitor(db, WIDE, run_id=run.id) as user:
        await user.sees("step 1/1")
        for _ in range(30):
            attempt.click()
        await user.sees("step 31/31")
        attempt.end()
        run.end()
        await user.sees("FINISHED", "PASSED", no=["LIVE"])


async def test_a_live_run_updates_holds_a_chosen_step_and_stays_open_when_it_ends(db):
    run = Recording(db)
    async with monitor(db, WIDE, run_id=run.id, owner=True) as user:
        await user.sees("LIVE", "0/3", "waiting")
        await user.press("j", "l", "tab", "J", "n")
        attempt = run.start(0)
        attempt.click()
        attempt.click()
        await user.sees("step 2/2", "following", "1 running", no=["f live"])
        first = user.line(" dune  ")
        await user.until(lambda: user.line(" dune  ") != first, "the spinner turn")
        await user.press("h")
        attempt.click()
        await user.sees("step 1/3", "paused", "f live")
        await user.press("f")
        await user.sees("step 3/3", "following")
        attempt.end()
        run.end()
        await user.sees("FINISHED", "PASSED", "The run has ended", "q prints the report", no=["LIVE"])
        await user.press("q")
        await user.exits()


async def test_a_retry_wait_and_a_streamed_reply_are_shown_while_they_last(db):
    run = Recording(db, plan=[PLAN[0].model_copy(update={"kind": "coding"})])
    attempt = run.start(0)
    async with monitor(db, WIDE, run_id=run.id) as user:
        attempt.begin()
        attempt.call("{}", error="HTTP 529")
        attempt.call("{}", error="busy", cost_usd=0, cost_source="free")
        attempt.emit(ev.Waiting, model="jev", seconds=20, cause="HTTP 529: [b]Overloaded")
        await user.sees("✗ error", "retry wait 20.0 s for jev", "[b]Overloaded")
        attempt.emit(ev.Requested, role="player", model="jev", number=1, request=Blob.of("{}"))
        attempt.emit(ev.Streamed, role="player", text="First I read\n")
        await user.sees("REPLY SO FAR", "First I read", "(unknown)", no=["retry wait", "(free)"])
        attempt.emit(ev.Streamed, role="player", text="the [i]tests\x1b[2J\n")
        await user.sees("First I read", "the [i]tests")
        attempt.call("{}", number=1)
        await user.sees("retried HTTP 529", no=["REPLY SO FAR", "✗ error"])


async def test_a_dead_engine_shows_as_interrupted(db):
    run = Recording(db)
    run.start(0).click()
    async with monitor(db, NARROW, run_id=run.id) as user:
        await user.sees("LIVE")
        run.die()
        await user.sees(
            "INTERRUPTED", "⊘ dune", "not started", "was interrupted", no=["LIVE", "running", "▶ f"]
        )


@pytest.mark.parametrize(("keys", "commands"), [(["q", "l"], []), (["ctrl+c", "ctrl+c"], ["stop"])])
async def test_quitting_ones_own_live_run_asks_first(db, keys, commands):
    run = Recording(db)
    async with monitor(db, NARROW, run_id=run.id, owner=True) as user:
        await user.press("q")
        await user.sees("Leave it running", "Stop it", "Go back")
        await user.press("escape")
        await user.sees("LIVE", no=["Go back"])
        await user.press(*keys)
        await user.exits()
    assert run.commands() == commands


async def test_a_run_that_ends_while_quitting_asks_about_it_lets_the_monitor_quit(db):
    run = Recording(db)
    async with monitor(db, NARROW, run_id=run.id, owner=True) as user:
        await user.does(("q", "still going"))
        run.end()
        await user.exits()
    assert run.commands() == []


@pytest.mark.parametrize(("keys", "commands"), [(["q"], []), (["S", "b", "S", "s"], ["stop"])])
async def test_a_watcher_quits_at_once_and_stops_the_run_only_on_purpose(db, keys, commands):
    run = Recording(db)
    async with monitor(db, NARROW, run_id=run.id) as user:
        await user.press(*keys)
        await user.exits()
    assert run.commands() == commands


async def test_following_keeps_running_attempts_in_view_until_the_wheel_turns_and_a_notice_is_shown(db):
    plan = [PLAN[0].model_copy(update={"task": f"task-{index}"}) for index in range(30)]
    run = Recording(db, plan=plan)
    first = run.start(0)
    async with monitor(db, NARROW, run_id=run.id) as user:
        first.end()
        for position in range(1, 29):
            run.start(position).end()
        run.start(29, "The last goal").click()
        await user.sees("task-29", "The last goal", no=["task-0"])
        run.add(ev.Noticed(text="No sandbox [here]"))
        await user.sees("No sandbox [here]")
        for _ in range(30):
            user.app.post_message(MouseScrollUp(None, 5, 5, 0, 0, 0, False, False, False, 5, 5))
        await user.sees("task-0", "f live", no=["following"])


def test_following_lingers_on_an_outcome_and_ends_when_the_user_takes_over(db):
    run, now = Recording(db), [0.0]
    first, second, third = (run.start(position) for position in range(3))
    second.bash("ls", "")
    run_view = RunViewState(StoreReader(db), run.id, now=lambda: now[0])

    def shown_after(seconds):
        run_view.poll()
        now[0] += seconds
        run_view.poll()
        return run_view.step_view.attempt.id

    assert shown_after(60) == first.id
    first.end()
    assert shown_after(LINGER_SECONDS / 2) == first.id
    assert shown_after(LINGER_SECONDS) == second.id
    run_view.following = False
    second.end()
    assert shown_after(60) == second.id
    run_view.follow()
    assert shown_after(60) == third.id


def test_a_live_attempt_shows_its_latest_decided_step_until_the_next_has_news(db):
    run = Recording(db)
    attempt = run.start(0)
    attempt.click()
    attempt.begin()
    attempt.observe()
    run_view = RunViewState(StoreReader(db), run.id)
    assert run_view.step_view.n == 1
    attempt.call("{}", error="429 slow down")
    run_view.poll()
    assert run_view.step_view.n == 2


def test_each_notice_is_told_once(db):
    run = Recording(db)
    run_view = RunViewState(StoreReader(db), run.id)
    run.add(ev.Noticed(text="one"))
    assert run_view.notices() == ["one"]
    run.add(ev.Noticed(text="one"), ev.Noticed(text="two"))
    assert run_view.notices() == ["two"]
    assert run_view.notices() == []


def test_a_resumed_run_counts_each_place_once_and_all_that_was_spent(db):
    run = Recording(db, plan=[PLAN[0], PLAN[0]])
    cut_off = run.start(0)
    cut_off.click()
    cut_off.end(Outcome.INVALID, Reason.INTERRUPTED)
    again = run.start(1)
    again.click()
    again.end()
    run.end(RunStatus.FINISHED)
    totals = RunViewState(StoreReader(db), run.id).poller.totals
    assert (totals.outcomes, totals.known_cost_usd) == ({Outcome.PASSED: 1}, 0.02)
