"""A file that grows stays one attempt, and nothing that happens to a file loses what was stored."""

import json
import os
import sqlite3
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from random import Random

import pytest

from stepscope.analysis.report import report
from stepscope.log import events as ev
from stepscope.store.reader import StoreReader
from stepscope.store.verify import verify
from stepscope_adapters.formats import follower, source
from stepscope_tui.monitor.state.board import Board
from stepscope_tui.monitor.state.run_poller import RunPoller
from stepscope_tui.monitor.state.run_view import RunViewState
from stepscope_tui.monitor.views import board as board_view
from stepscope_tui.monitor.views.board_columns import BoardColumns
from support.agent_logs import Claude, followed, imported, lines, rollout, write
from support.long_logs import DOCUMENTS, LINES, write_log

SAMPLES = Path(__file__).with_name("samples")
TOTALS = (
    "SELECT task, model, steps, actions, blocks, seconds, round(cost_usd, 9), round(known_cost_usd, 9),"
    " unknown_costs, input_tokens, output_tokens, reason, detail, assisted FROM attempts ORDER BY 1, 3"
)
STEPS = (
    "SELECT task, operation, target, text, steps.input_tokens, steps.output_tokens"
    " FROM steps JOIN attempts ON id = attempt_id ORDER BY 1, 2, 3, 4, 5"
)
MAIN, SUB = Claude(), Claude(isSidechain=True, agentId="a1")


@pytest.fixture
def db(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture(autouse=True)
def no_clock(monkeypatch):
    monkeypatch.setattr(follower, "_SETTLE_SECONDS", 600)
    monkeypatch.setattr(follower, "_REST_FACTOR", 0)


def sql(db, query):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(query).fetchall()


def notices(db):
    with StoreReader(db) as store:
        assert verify(store).damage == []
        return [told.text for told in store.run_events(store.run().id, ev.Noticed)]


def append(file, data):
    with file.open("ab") as stream:
        stream.write(data)


@pytest.mark.parametrize("seed", range(6))
def test_random_pieces_with_restarts_end_with_the_totals_of_one_import(seed, db, logs, tmp_path):
    random = Random(seed)
    parent = [MAIN.user(0, "Café?"), MAIN.call(1, "Agent"), MAIN.result(20, 1, "Found"), MAIN.say(21, "Yes.")]
    left = {logs / file.name: file.read_bytes() for file in sorted(SAMPLES.iterdir())}
    left[logs / "cafe__till-7.traj.json"] = left.pop(logs / "mini.traj.json")  # as the agent names it
    left[logs / "old.jsonl"] = lines(rollout(new=False))
    left[logs / "new.jsonl"] = lines(rollout(new=True, thread="t2"))
    for name in "Codex exec", "message lines", "mini-swe-agent lines", "conversation lines":
        left[logs / name] = write_log(tmp_path / name, name, 4).read_bytes()
    write(logs / "s.jsonl", parent[:2])
    left[logs / "s.jsonl"] = lines(parent[2:])
    left[write(logs / "s/subagents/agent-a1.jsonl", [])] = lines(SUB.work(3))
    with ExitStack() as stack:
        look = stack.enter_context(followed(db, logs))
        look()
        while left:
            file, size = random.choice(list(left)), random.randint(1, 900)
            append(file, left[file][:size])
            if not (rest := left.pop(file)[size:]) or left.setdefault(file, rest):
                look(file)
            if random.random() < 0.15:
                stack.close()
                if random.random() < 0.5:
                    imported(db, logs)
                look = stack.enter_context(followed(db, logs))
                look()
    imported(once := tmp_path / "once.db", logs)
    assert len(sql(once, TOTALS)) == 17
    assert sql(db, TOTALS) == sql(once, TOTALS)
    assert sql(db, STEPS) == sql(once, STEPS)
    notices(db)
    assert not any(result.new or result.grew for result in imported(db, logs))


def test_the_board_shows_who_works_who_is_silent_and_who_waits(db, logs):
    file = write(logs / "s.jsonl", [MAIN.user(0, "Go."), MAIN.call(2, "Bash", command="make")])
    with followed(db, logs) as look, StoreReader(db) as store:
        poller = RunPoller(store, store.run())
        board = Board(store, poller)

        def states(later=0):
            look()
            poller.update(store.run())
            board.refresh()
            now = time.time() + later
            return {
                it.attempt.task: it.activity and ("silent" if it.is_silent(now) else it.activity.phase)
                for it in board.entries
            }

        assert (states(), states(61)) == ({"s": "command"}, {"s": "silent"})
        append(file, lines([MAIN.result(3, 2, "ok")]))
        assert states() == {"s": "model"}
        append(file, lines([MAIN.call(4, "AskUserQuestion")]))
        old = write(logs / "old.jsonl", rollout(new=True)[:6])
        os.utime(old, (0, time.time() - follower.IDLE_SECONDS - 1))
        assert states(61) == {"s": "your turn", "old": None}
        append(old, lines(rollout(new=True)[6:]))
        assert states() == {"s": "your turn", "old": "your turn"}
        assert (len(board.entries), len(poller.plan), poller.totals.ended) == (2, 2, 0)
        assert sum(row.attempts for row in report(store, [store.run()]).rows) == 2


def test_a_followed_attempt_has_the_cost_that_its_file_states(db, logs):
    (logs / "s.jsonl").write_bytes((SAMPLES / "transcript.jsonl").read_bytes())
    with followed(db, logs) as look:
        look()
        assert sql(db, "SELECT known_cost_usd, unknown_costs, ended_at FROM attempts") == [(0.021, 0, None)]


def test_a_half_written_line_waits_and_unknown_rows_and_keys_do_no_harm(db, logs, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", key := "sk-made-up/0123456789")
    rest = lines([MAIN.say(9, f"It is {key}")])
    file = write(logs / "s.jsonl", [MAIN.user(0, "Go."), *MAIN.work(1), {"type": "hologram"}])
    append(file, rest[:90])
    with followed(db, logs) as look:
        run_id = look()
        assert sql(db, "SELECT steps FROM attempts") == [(1,)]
        append(file, rest[90:])
        look()
        assert imported(db, logs)[0].is_followed
    monkeypatch.delenv("ACME_API_KEY")
    with followed(db, logs) as look:
        assert look() == run_id
    with StoreReader(db) as store:
        view = store.view(store.attempts(run_id)[0].id)
    assert view.imported.notes == ["rows of unknown types were skipped (1): hologram"]
    assert view.steps[1].decided.text == "It is [key removed]"
    assert key.encode() not in db.read_bytes()


def test_a_file_that_shrinks_is_replaced_or_vanishes_loses_nothing(db, logs):
    rows = [MAIN.user(0, "Go."), *MAIN.work(4)]
    file, steps = write(logs / "s.jsonl", rows[:7]), "SELECT steps, input_tokens FROM attempts ORDER BY rowid"
    with followed(db, logs) as look:
        look()
        look(write(file, rows[:3]))
        assert sql(db, steps) == [(3, 300)]
        look(write(file, rows))
        assert sql(db, steps) == [(4, 400)]
        look(write(file, [rows[0], *MAIN.work(5, "another")]))
        file.unlink()
        look(file)
        assert sql(db, steps) == [(4, 400), (5, 500)]
        assert sql(db, "SELECT count(ended_at) FROM attempts") == [(2,)]
    said = [notice.removeprefix(str(file)).partition(",")[0].partition(".")[0] for notice in notices(db)]
    assert said == [" has shrunk", " was replaced", " is gone"]


def test_a_document_that_is_rewritten_grows_and_another_trial_in_its_place_is_new(db, logs):
    whole, file = json.loads((SAMPLES / "mini.traj.json").read_bytes()), logs / "a.traj.json"
    early = whole | {"info": whole["info"] | {"exit_status": "", "submission": "", "model_stats": {}}}
    with followed(db, logs) as look:
        for text in json.dumps(early | {"messages": whole["messages"][:4]}), "", json.dumps(whole)[:-400]:
            file.write_text(text)
            look()
            assert sql(db, "SELECT steps, reason FROM attempts") == [(1, None)]
        for text in json.dumps(whole), json.dumps(whole).replace("pytest", "mytest"):
            file.write_text(text)
            look()
    assert sql(db, "SELECT steps, reason, repeat FROM attempts") == [(2, "done", 1), (2, "done", 2)]
    assert notices(db) == [f"{file} was replaced. What was read of it is kept."]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_harbor_trial_that_is_followed_by_the_agents_own_logs_counts_once(db, logs, restarts):
    trial, rows = logs / "sort__x1", [MAIN.user(0, "Go."), *MAIN.work(3)]
    write(trial / "config.json", [{"trial_name": trial.name}])
    own = write(trial / "agent/sessions/s.jsonl", rows[:5])
    steps = [{"source": "agent", "message": f"Step {n}"} for n in range(3)]
    whole = {"schema_version": "ATIF-v1.7", "steps": steps, "final_metrics": {"total_prompt_tokens": 350}}
    figures = "SELECT task, steps, input_tokens, reason FROM attempts"
    with ExitStack() as stack:
        look = stack.enter_context(followed(db, logs))
        run_id = look()
        look(write(trial / "agent/second-log.txt", rollout(new=True)))
        assert sql(db, figures) == [("sort", 2, 200, None)]
        if restarts:
            stack.close()
        append(own, lines(rows[5:]))
        write(trial / "agent/trajectory.json", [whole])
        write(trial / "result.json", [{"verifier_result": {"rewards": {"reward": 1}}}])
        look = stack.enter_context(followed(db, logs)) if restarts else look
        assert look() == run_id
    assert not any(it.new or it.grew for it in imported(db, logs) + imported(db, own))
    assert (sql(db, figures), notices(db)) == ([("sort", 3, 350, "done")], [])
    with StoreReader(db) as store:
        assert report(store, [store.run()]).rows[0].stated_scores[0].mean == 1
    # A retry in the same folder is another attempt.
    os.utime(trial / "config.json", (0, 0))
    write(trial / "agent/trajectory.json", [whole | {"steps": steps[1:]}])
    assert [it.new for it in imported(db, logs)] == [True]


def test_a_long_file_is_stored_in_parts_also_where_it_parts_from_its_attempt_late(db, logs, monkeypatch):
    monkeypatch.setattr(source, "_BYTES_AT_ONCE", 2000)
    rows = [MAIN.user(0, "Go."), *MAIN.work(12, "x" * 300)]
    file = write(logs / "s.jsonl", rows)
    assert [(it.new, it.steps) for it in imported(db, file) + imported(db, file)] == [(True, 12), (False, 12)]
    (other,) = imported(db, write(file, [*rows[:17], *MAIN.work(4, "y", first=9)]))
    with StoreReader(db) as store:
        outputs = [store.read(step.ran[0].output)[-4:] for step in store.view(other.attempt_id).steps]
    assert (other.new, outputs[0], outputs[-1], len(outputs)) == (True, b"xx 1", b"y 12", 12)
    assert notices(db) == []


def calls_made(work):
    count = 0

    def counting(*_):
        nonlocal count
        count += 1

    sys.setprofile(counting)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("name", LINES)
def test_a_new_line_takes_as_much_work_in_a_long_file_as_in_a_short_one(name, db, logs):
    costs = []
    for steps in 20, 120:
        file = write_log(logs / "log", name, steps - 2)
        with followed(store := db.with_stem(str(steps)), logs) as look:
            look()
            for n in steps - 1, steps:
                append(file, lines(LINES[name][1](n, "ok")))
                cost = calls_made(lambda file=file: look(file))
        costs.append(cost)
        assert (sql(store, "SELECT sum(steps) FROM attempts"), notices(store)) == ([(steps,)], [])
        assert not any(it.new or it.grew for it in imported(store, file.rename(logs.parent / "copy")))
    assert costs[1] < 1.1 * costs[0]


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_that_is_written_anew_stores_only_what_is_new(name, db, logs):
    stored = "SELECT type, count(*) FROM events WHERE json_extract(data, '$.step') > 0 GROUP BY 1"
    with followed(db, logs) as look:
        for steps in 1, 2, 2, 5:
            look(write_log(logs / "log", name, steps))
    imported(once := db.with_stem("once"), logs)
    assert dict(sql(db, stored))["called"] == 5
    assert (sql(db, stored), notices(db)) == (sql(once, stored), [])


def test_a_restart_does_not_tell_again_of_sessions_in_another_run(db, logs, monkeypatch):
    monkeypatch.chdir(db.parent)
    for name in ("a", "b"):
        session = Claude(sessionId=name)
        imported(db, write(logs / f"{name}.jsonl", [session.user(0, f"Do {name}."), *session.work(2)]))
    for _ in range(3):
        with followed(db, logs) as look:
            look()
        assert len(notices(db)) == 1


def test_sessions_that_another_run_holds_are_told_of_once(db, logs, tmp_path):
    for name in ("a", "b"):
        session = Claude(sessionId=name)
        for folder in (tmp_path / "copies", logs):
            write(folder / f"{name}.jsonl", [session.user(0, f"Do {name}."), *session.work(2)])
    imported(db, tmp_path / "copies")
    [(run_id, attempts)] = sql(db, "SELECT run_id, count(*) FROM attempts GROUP BY 1")
    with followed(db, logs) as look:
        look()
        assert notices(db) == [f"Sessions that run {run_id} already holds are not listed here."]
    assert sql(db, "SELECT count(*) FROM attempts") == [(attempts,)] == [(2,)]


def test_a_subagents_file_that_vanishes_is_told_of_once_and_not_after_a_restart(db, logs):
    write(logs / "s.jsonl", [MAIN.user(0, "Go."), MAIN.call(1, "Agent")])
    part = write(logs / "s/subagents/agent-a1.jsonl", SUB.work(3))
    with followed(db, logs) as look, StoreReader(db) as store:
        look()
        part.unlink()
        look(part, part)
        said = f"{logs}/s.jsonl: a subagent's file is gone. What was read of it is kept. It was {part.name}."
        assert RunViewState(store).notices() == notices(db) == [said]
    with followed(db, logs) as look, StoreReader(db) as store:
        look()
        assert RunViewState(store).notices() == []
    assert sql(db, "SELECT steps, input_tokens FROM attempts") == [(4, 400)]


def test_the_board_gives_no_rate_for_an_import_and_has_room_for_a_small_estimate(db, logs):
    agent = Claude("priced", "claude-sonnet-4-5")
    write(logs / "priced.jsonl", [agent.user(0, "Go."), *agent.work(4)])
    (logs / "s.jsonl").write_bytes((SAMPLES / "transcript.jsonl").read_bytes())
    with followed(db, logs) as look, StoreReader(db) as store:
        look()
        board = Board(store, RunPoller(store, store.run()))
        board.refresh()
        drawn = board_view.lines(board, BoardColumns.of(board.poller.sample, 80), {}, 80, 20)
        assert "~$.0018" in drawn.row(0).plain + drawn.row(1).plain
        assert (board.poller.totals.known_cost_usd, board.forecast.usd_per_minute) == (0.021, None)


@pytest.mark.parametrize("is_followed", [False, True])
def test_a_harbor_trial_without_a_trajectory_keeps_its_reward_and_all_its_sessions(db, logs, is_followed):
    crash = {"exception_info": {"exception_type": "AgentTimeoutError"}}
    results = {"a": crash | {"verifier_result": {"rewards": {"reward": 1}}}, "b": crash, "c": crash}
    results["d"] = {"verifier_result": {"rewards": {"reward": 0}}}
    for trial in results:
        agent = {"name": "coder", "model_name": "acme/m"}
        config = {"trial_name": f"t__{trial}", "task": {"path": f"tasks/task-{trial}"}, "agent": agent}
        write(logs / f"t__{trial}/config.json", [config])
    with ExitStack() as stack:
        look = stack.enter_context(followed(db, logs)) if is_followed else lambda: None
        write(logs / "t__a/agent/sessions/1.jsonl", [MAIN.user(0, "Go."), *MAIN.work(2), MAIN.say(9, "Ok.")])
        look()
        second = Claude("second")
        write(logs / "t__a/agent/sessions/2.jsonl", [second.user(20, "More."), *second.work(2, first=11)])
        write_log(logs / "t__a/agent/stream.txt", "Claude Code stream", 2)
        steps = [{"source": "agent", "message": "Hello."}]
        write(logs / "t__d/agent/trajectory.json", [{"schema_version": "ATIF-v1.7", "steps": steps}])
        look()
        for trial, result in results.items():
            write(logs / f"t__{trial}/result.json", [result | {"trial_name": f"t__{trial}"}])
        look()
    assert [it.new or it.grew for it in imported(db, logs)] == [not is_followed] * 4
    assert sql(db, "SELECT task, steps, input_tokens, reason FROM attempts ORDER BY 1") == [
        ("task-a", 5, 500, "time_limit"),
        ("task-b", 0, None, "time_limit"),
        ("task-c", 0, None, "time_limit"),
        ("task-d", 1, None, "done"),
    ]
    with StoreReader(db) as store:
        (row,) = report(store, [store.run()]).rows
    assert (row.attempts, row.stated_scores[0].scored, row.stated_scores[0].mean) == (4, 4, 0.25)
