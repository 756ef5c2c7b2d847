"""A run is read in parts and in sums, which must come to the same as reading it whole."""

import random
from collections import Counter

import pytest

from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason
from stepscope.runs.plan import attempt_key
from stepscope.store.reader import StoreReader
from stepscope_tui.cli import listings
from stepscope_tui.monitor.state import attempt_pages, run_poller
from stepscope_tui.monitor.state.run_view import RunViewState
from tui.monitor.recorded import Attempt, Recording


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(attempt_pages, "PAGE", 4)
    monkeypatch.setattr(run_poller, "LARGE", 10)


def places(count):
    return [
        ev.Planned(task=f"task-{n // 2}", kind="browser", model="ab"[n % 2], setup="plain", repeat=1)
        for n in range(count)
    ]


def test_a_feed_that_follows_equals_one_that_opens_late_and_both_equal_the_rows(db):
    chance, run = random.Random(7), Recording(db, plan=places(12))
    store, waiting, under_way = StoreReader(db), list(range(12)), {}
    following = run_poller.RunPoller(store, store.run())
    while waiting or under_way:
        if waiting and chance.random() < 0.5:
            position = waiting.pop(0)
            run.plan.append(run.plan[position])  # so that a place that is made again gets a new id
            under_way[position] = Attempt(run, len(run.plan) - 1, "Go")
            under_way[position].bash("ls", "")
        elif under_way:
            position, outcome = chance.choice(list(under_way)), chance.choice(list(Outcome))
            under_way.pop(position).end(
                outcome, Reason.UNAVAILABLE if outcome is Outcome.INVALID else Reason.DONE
            )
            waiting += [position] * (outcome is Outcome.INVALID)
        following.update(store.run())
        rows = store.attempts(run.id)
        latest = {attempt_key(attempt): attempt for attempt in rows}
        for each in (following, run_poller.RunPoller(store, store.run())):
            assert [each.attempts[position] for position in range(len(each.attempts))] == rows
            assert each.totals.outcomes == Counter(it.outcome for it in latest.values() if it.ended_at)
            assert each.totals.known_cost_usd == pytest.approx(0.01 * len(rows))
            assert [each.unstarted(n) for n in range(each.unstarted_count)] == run.plan[len(latest) : 12]
    assert len(rows) > 12


def test_opening_a_large_run_reads_neither_its_plan_nor_all_of_its_attempts(db, monkeypatch, capsys):
    run = Recording(db, plan=places(30))
    ids = [(attempt := run.start(position), attempt.end())[0].id for position in range(30)]
    run.end()
    store, read = StoreReader(db), []
    summaries = store.summaries
    monkeypatch.setattr(store, "plan", None)
    monkeypatch.setattr(store, "summaries", lambda *given: read.extend(rows := summaries(*given)) or rows)
    run_view = RunViewState(store, replayed=[ids[17]])
    run_view.select_index(run_view.index + 1)
    assert (run_view.index, run_view.selected.id, run_view.poller.totals.ended) == (18, ids[18], 30)
    assert [totals.ended for _, totals in run_view.poller.totals_by_contestant()] == [15, 15]
    assert len(read) == 4
    run_view.query = "model:b"
    run_view.relist()
    assert [attempt.id for attempt in run_view.attempts] == ids[1::2]
    assert listings.print_totals_if_large(db, run.id) and "✓30 ✗0" in capsys.readouterr().out
    monkeypatch.setattr(run_poller, "LARGE", 30)
    assert not listings.print_totals_if_large(db, run.id)
