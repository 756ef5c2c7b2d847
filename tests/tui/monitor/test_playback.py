import pytest

from stepscope.errors import BadInput
from stepscope.log.outcomes import Outcome
from stepscope.store.reader import StoreReader
from stepscope_tui.monitor.app import Monitor
from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline
from stepscope_tui.monitor.state.comparison import Comparison
from stepscope_tui.monitor.state.run_view import RunViewState
from tui.monitor.driving import NARROW, monitor
from tui.monitor.recorded import Recording, contest

# Recorded events are 0.1 s apart: step n is decided at 0.6 n, and acts 0.1 s later.


def test_a_moment_in_time_holds_only_what_had_happened(db, ids):
    timeline = AttemptTimeline(StoreReader(db), ids[0])
    late, early = timeline.at(1.85), timeline.at(1.25)
    assert (late.n, early.n, len(early.steps)) == (3, 2, 3)
    assert (early.step.acted, early.attempt.outcome, early.attempt.known_cost_usd) == (None, None, 0.02)
    assert timeline.at(1.26) is early and timeline.at(1.35).step.acted
    assert timeline.at(60).at_end and timeline.at(60).attempt.outcome is Outcome.PASSED
    assert timeline.at(0).n == 0


def test_playback_keeps_the_recorded_timing_at_any_speed_and_starts_over_at_the_end(db, ids):
    now = [0.0]
    run_view = RunViewState(StoreReader(db), replayed=ids[:1], now=lambda: now[0])

    def step_after(seconds):
        now[0] += seconds
        run_view.poll()
        return run_view.step_view.n

    assert step_after(60) == 1
    run_view.toggle()
    assert (step_after(0.55), step_after(0.1)) == (1, 2)
    run_view.toggle()
    assert step_after(60) == 2
    run_view.change_speed(-2)
    run_view.toggle()
    assert (step_after(2.1), step_after(0.2)) == (2, 3)
    step_after(60)
    assert run_view.step_view.at_end and not run_view.playing
    run_view.toggle()
    assert step_after(0) == 1 and run_view.playing


def test_looking_back_at_a_live_attempt_asks_nothing_of_it_and_catches_up(db):
    run, now = Recording(db), [0.0]
    attempt = run.start(0)
    attempt.click()
    run_view = RunViewState(StoreReader(db), run.id, now=lambda: now[0])
    run_view.toggle()
    attempt.click()
    run_view.poll()
    assert run_view.step_view.n == 1 and run_view.step_view.paused
    run_view.toggle()
    now[0] += 60
    run_view.poll()
    attempt.click()
    run_view.poll()
    assert (run_view.step_view.n, run.commands()) == (3, [])


def test_compared_attempts_share_a_clock_and_differ_where_one_ends_but_not_where_one_is_behind(db, ids):
    store = StoreReader(db)
    comparison = Comparison(store, [ids[0], ids[2]])
    assert comparison.first_difference == 3
    comparison.seek(1.6)
    assert [(step_view.n, step_view.at_end) for step_view in comparison.step_views] == [(2, False), (2, True)]
    behind = Recording(db, "beef0002").start(0)
    behind.click()
    assert Comparison(store, [ids[0], behind.id]).first_difference is None


async def test_five_attempts_fit_a_small_screen_and_six_are_refused(db):
    ids = contest(db, models="abcdef")[1]
    with pytest.raises(BadInput, match="at most 5 attempts"):
        Monitor(db, attempt_ids=ids[:6])
    async with monitor(db, NARROW, attempt_ids=ids[:5]) as user:
        await user.sees("A · a", "E · e", "paused")
        assert user.screen().count("▶ CLICK Dune") == 5
        user.app.screen.show_at(1.6, speed=2)
        await user.sees("▶ 2x  00:01.6")
        assert user.screen().count("FAILED  stuck") == 4
        await user.does(("enter", "ATTEMPTS"), ("c", "These are 6 attempts, and 5 fit"))
        await user.does(("v j v j v j v j v j v", "5 picked", "At most 5 attempts"))


async def test_with_repeats_one_attempt_of_each_contestant_is_compared(db):
    contest(db, repeats=3)
    async with monitor(db, run_id="7f3a") as user:
        await user.does(("j c", "A · jev #2", "B · haiku #2", "C · local #2"))
        await user.does(("escape r c", "A · jev", "B · haiku", "C · local"))
