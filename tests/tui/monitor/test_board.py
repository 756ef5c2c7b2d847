"""The board puts trouble first, its clocks tick, and its estimates follow from ended attempts."""

import time

import pytest

from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason
from stepscope.store import delete_and_copy
from stepscope.store.reader import StoreReader
from stepscope_tui.monitor.state.board import Board
from stepscope_tui.monitor.state.run_poller import RunPoller
from stepscope_tui.monitor.views import board as view
from stepscope_tui.monitor.views.board_columns import BoardColumns
from support import crowd
from tui.monitor.driving import NARROW, WIDE, monitor
from tui.monitor.recorded import Recording

EPOCH = 1_700_000_000


def plan(count, models=("m",), **keys):
    return [
        ev.Planned(
            task=f"t{n}", kind="coding", model=models[n % len(models)], setup="plain", repeat=1, **keys
        )
        for n in range(count)
    ]


def board_of(run):
    """Its time is that of the run's latest event, which a test may put forward."""
    store = StoreReader(run.db)
    return Board(store, RunPoller(store, store.run(run.id)), lambda: run.now)


def caught_up(board, run):
    board.poller.update(run.log.run(run.id))
    board.refresh()
    return [entry.attempt.task for entry in board.entries]


def line(board, width=200, index=0):
    columns = BoardColumns.of(board.poller.sample, width)
    return view.lines(board, columns, {}, width, 20).row(index).plain


def looping(attempt):
    for _ in range(3):
        attempt.bash("ls", "a")


def test_trouble_comes_first_and_old_trouble_does_not_hide_the_run(db):
    run = Recording(db, plan=plan(15), epoch=EPOCH)
    board, attempts = board_of(run), [run.start(n) for n in range(15)]
    passed, failed, healthy, held, loops, *ended = attempts
    for attempt in (loops, *ended):
        looping(attempt)
    for attempt in ended:
        attempt.end(Outcome.FAILED, Reason.TURN_LIMIT)
    passed.end(reason=Reason.TURN_LIMIT)
    failed.end(Outcome.FAILED, Reason.BLOCKED)
    for attempt in (healthy, held):
        attempt.bash("ls", "a")
    held.emit(ev.Held, why="on request")
    on_top = [f"t{n}" for n in range(14, 6, -1)]
    assert caught_up(board, run) == ["t4", "t3", *on_top, "t2", "t6", "t5", "t1", "t0"]

    for n in range(3):
        loops.bash(f"cat {n}", "a")
    assert caught_up(board, run)[:2] == ["t3", "t14"]


def test_the_cursor_stays_with_its_attempt_until_that_ends(db):
    run = Recording(db, plan=plan(3), epoch=EPOCH)
    board, (first, _, third) = board_of(run), [run.start(n) for n in range(3)]
    caught_up(board, run)
    board.select(0)
    looping(third)
    assert caught_up(board, run) == ["t2", "t0", "t1"] and board.selected.attempt.id == first.id
    first.end(reason=Reason.TURN_LIMIT)
    assert caught_up(board, run) == ["t2", "t1", "t0"] and board.index == 1


def test_each_phase_is_named_and_only_the_agents_time_ticks(db):
    run = Recording(db, plan=plan(1), epoch=EPOCH)
    board, attempt = board_of(run), run.start(0)
    request = {"role": "player", "model": "m", "number": 1, "request": Blob(b"")}
    attempt.n = 1
    for kind, fields, phase, ticks in [
        (ev.StepStarted, {}, "model", True),
        (ev.Waiting, {"model": "m", "seconds": 99, "cause": "429"}, "retry", False),
        (ev.Requested, request, "model", True),
        (ev.Decided, {"operation": "bash", "target": "sleep 600"}, "command", True),
        (ev.Held, {"why": "asked"}, "held", False),
        (ev.Released, {}, "command", True),
        (ev.PhaseStarted, {"phase": "hook"}, "hook", True),
        (ev.PhaseStarted, {"phase": "grading"}, "grading", False),
    ]:
        attempt.emit(kind, **fields)
        caught_up(board, run)
        run.now += 75
        caught_up(board, run)
        words = " ".join(line(board).split())
        assert f"{phase} 1:15" in words and words.count("1:15") == 1 + ticks, words


def test_a_growing_import_works_goes_quiet_and_waits_for_its_user(db):
    run = Recording(db, plan=plan(1), epoch=EPOCH)
    board, attempt = board_of(run), run.start(0)
    attempt.emit(ev.Imported, format="codex", file="f", timed=True)
    attempt.bash("ls", "a")
    caught_up(board, run)
    assert "model" in line(board) and "silent" not in line(board)
    run.now += 61
    caught_up(board, run)
    assert "silent" in line(board)
    attempt.begin()
    attempt.emit(ev.Decided, operation="DONE")
    run.now += 61
    caught_up(board, run)
    assert "your turn" in line(board) and "silent" not in line(board)


def test_the_estimates(db):
    run = Recording(db, plan=plan(6), epoch=EPOCH)
    board, first = board_of(run), run.start(0)
    caught_up(board, run)
    assert view.pulse(board, 80).plain.endswith("  ETA –")
    first.bash("ls", "a")
    first.bash("pwd", "a")
    run.now = EPOCH + 60.25
    first.emit(ev.AttemptEnded, outcome=Outcome.FAILED, reason=Reason.BLOCKED)
    run.start(1), run.start(2)
    caught_up(board, run)
    # One took a minute and two cents. Two have just begun, and three are to come.
    assert board.forecast.total_usd == pytest.approx(0.12)
    assert board.forecast.seconds_left == pytest.approx(150, abs=1)
    assert board.forecast.usd_per_minute == pytest.approx(0.02, abs=0.001)
    run.now += 600
    caught_up(board, run)
    assert board.forecast.seconds_left == pytest.approx(900, abs=2)


@pytest.mark.parametrize("width", [40, 79, 119, 159, 239])
def test_a_line_fills_its_width_and_tells_long_names_apart(db, width):
    run = Recording(db, plan=plan(3, crowd.MODELS), epoch=EPOCH)
    board = board_of(run)
    for n in range(3):
        run.start(n).bash("echo 本 \x1b[2J [bold]" + "x" * 500, "a")
    caught_up(board, run)
    for n, size in enumerate(["8b", "70b", "405b"]):
        drawn = line(board, width, n)
        assert view.cell_len(drawn) == width and "\x1b" not in drawn
        assert size in drawn or width == 40


async def test_passwords_are_masked(db):
    run = Recording(db)
    dune = run.start(0)
    dune.click(operation="TYPE_TEXT", target=None, text="tr0ub4dor-88", secret=True)
    async with monitor(db, WIDE, run_id=run.id) as user:
        await user.does(("b", "TYPE_TEXT"))
        assert "tr0ub4dor" not in user.screen()
        dune.click(target="Welcome, tr0ub4dor-88")
        await user.sees("Welcome, ••••••••", no=["tr0ub4dor"])


async def test_an_outside_agents_password_and_a_token_in_an_address_are_masked(db):
    run = Recording(db)
    dune = run.start(0)
    dune.click(
        operation="browser_type", target="fill tr0ub4dor-88", page={"url": "http://x/?token=Zq81xw77Lm42"}
    )
    dune.emit(ev.Interacted, operation="TYPE_TEXT", target="Password", text="tr0ub4dor-88", secret=True)
    dune.click(target="Welcome tr0ub4dor-88 Zq81xw77Lm42")
    async with monitor(db, WIDE, run_id=run.id) as user:
        for key, word in (("b", "BOARD"), ("T", "TASK")):
            await user.press(key)
            await user.sees(word, "Welcome •••••••• ••••••••", no=["tr0ub4dor", "Zq81"])


async def test_the_run_screens_clocks_tick_during_a_command(db):
    run = Recording(db, plan=plan(1), epoch=time.time() - 100)
    attempt = run.start(0)
    attempt.begin()
    attempt.emit(ev.Decided, operation="bash", target="sleep 600")
    async with monitor(db, WIDE, run_id=run.id) as user:
        await user.sees("now: command ")
        drawn = [user.line(words) for words in ("now: command", "/900s", "following", "1 bash")]
        assert int(drawn[1].partition("/900s")[0].split()[-1]) >= 99
        await user.until(lambda: not set(drawn) & set(user.lines()), "every clock move")


async def test_only_a_large_live_run_opens_on_the_board(db):
    run = Recording(db, plan=plan(41))
    run.start(0)
    async with monitor(db, NARROW, run_id=run.id) as user:
        await user.sees("BOARD", "starting")
        run.end()
        await user.sees("The run has ended")
    async with monitor(db, NARROW, run_id=run.id) as user:
        await user.sees("ATTEMPTS", no=["BOARD"])


async def test_a_run_that_is_deleted_under_the_board_leads_back_to_the_list(db, ids):
    async with monitor(db, NARROW, run_id="7f3a") as user:
        await user.does(("b", "BOARD"))
        delete_and_copy.delete(db, "7f3a0001")
        await user.sees("No runs in this store yet")


async def test_following_ends_on_the_false_done(db):
    run = Recording(db, plan=plan(2))
    honest, liar = run.start(0), run.start(1)
    liar.claim("allow")
    liar.end(Outcome.FAILED, Reason.FALSE_DONE)
    honest.bash("ls", "a")
    async with monitor(db, WIDE, run_id=run.id) as user:
        await user.sees(honest.id)
        honest.end()
        run.end()
        await user.sees(liar.id, "This is a false done", "b board")
