"""Classify attempts in this process, with a real store and a model server on loopback."""

import asyncio
import json
import threading
from collections import Counter
from contextlib import closing

import pytest

from stepscope.analysis.report import report
from stepscope.attempt.clock import Clock
from stepscope.attempt.context import SandboxPolicy
from stepscope.attempt.steering import SteeringCommand
from stepscope.errors import BadInput
from stepscope.runs import controls, regrade, start
from stepscope.runs.engine_options import HERE
from stepscope.runs.runner import Runner
from stepscope.store.editor import StoreEditor
from stepscope.store.reader import StoreReader
from stepscope.store.verify import verify
from stepscope.suite.load import load
from stepscope.suite.source import find, read_file
from stepscope_tui.report import formats
from support.model_server import ModelServer, anthropic_message, error, openai_chat, system_one
from support.project import until

LABELS = ["red", "green", "blue", "grey"]
BUSY = error(503, headers={"retry-after-ms": "1"})


def number(request):
    return int(request.json["state"]["text"].split()[1])


def right(request, **keys):
    return system_one(request, label=LABELS[(number(request) - 1) % 4], **keys)


def asked(server):
    return Counter(map(number, server.requests))


def decider(server, **keys):
    """A call costs $0.001."""
    usual = {"api": "systemone", "model": "m", "price": {"input": 1, "output": 0}, "retry_seconds": 0}
    return usual | {"base_url": server.url} | keys


class Lab:
    def __init__(self, project):
        self.project, self.db = project, project.db

    def items(self, labels):
        rows = (f"item {n} is {LABELS[(n - 1) % 4]},{label}\n" for n, label in enumerate(labels, 1))
        self.project.write("items.csv", "text,label\n" + "".join(rows))

    def suite(self, models, count=24, task=(), **tables):
        self.items(LABELS * (count // 4))
        keys = {"id": "t", "kind": "classify", "items": "items.csv", "question": "Which?", "options": LABELS}
        self.source = read_file(self.project.suite(models=models, tasks=[keys | dict(task)], **tables))

    def run(self, beside=None, **flags):
        self._drive(start.begin(self.db, self.source, load(self.source, **flags)), beside)

    def resume(self, beside=None, **flags):
        self._drive(start.resume(self.db, self.run_id, **flags), beside)

    def _drive(self, lock, beside):
        async def main():
            await asyncio.gather(Runner(self.db, lock.run_id, HERE).run(), asyncio.to_thread(beside or bool))

        self.run_id = lock.run_id
        with closing(lock):
            asyncio.run(main())

    def send(self, name):
        with StoreEditor(self.db) as store:
            store.send(self.run_id, SteeringCommand(name=name))

    def attempts(self, columns="outcome, reason, score, steps"):
        return self.project.sql(f"SELECT {columns} FROM attempts ORDER BY rowid")

    def report(self):
        with StoreReader(self.db) as store:
            assert verify(store).damage == []
            return report(store, [store.run()])


@pytest.fixture
def lab(project):
    return Lab(project)


def test_items_run_at_once_in_order_and_a_refused_one_is_wrong(lab, capsys):
    together = threading.Barrier(8, timeout=60)

    def script(request):
        if number(request) <= 8:
            together.wait()
        odd = {1: error(400, "flagged"), 2: {"answers": {"label": {"type": "refusal"}}}, 3: {"answers": 1}}
        return odd.get(number(request)) or right(request)

    with ModelServer(script) as server, ModelServer(system_one) as first:
        limits = {"actions": 1, "decisions": 1, "turns": 1}
        lab.suite({"a": decider(server), "first": decider(first)}, limits=limits)
        lab.run()
    (a, guess) = lab.attempts()
    assert (a, guess[:2]) == (("passed", "done", 87.5, 24), ("failed", "wrong"))
    steps = lab.project.sql(
        "SELECT expected, operation FROM steps JOIN attempts ON id = attempt_id WHERE model = 'a' ORDER BY n"
    )
    assert steps == [(label, label if n > 2 else None) for n, label in enumerate(LABELS * 6)]
    orders = [{number(r): tuple(r.options("label")) for r in each.requests} for each in (server, first)]
    assert orders[0] == orders[1] and len(set(orders[0].values())) > 8
    assert first.requests[0].json["questions"]["label"]["instructions"] == {"question": "Which?"}

    found = lab.report()
    assert found.classifiers[0].tasks["t"].refused == {"red": 1, "green": 1, "blue": 1}
    assert (found.classifiers[1].cost_per_1000_usd, found.pairs) == (pytest.approx(1), [])
    assert (found.calibrations[0].with_probabilities, found.calibrations[0].ece) == (21, pytest.approx(0.1))
    for form, words in ("table", "Reliability of a"), ("md", "| a | 87.5 ("), ("csv", "cost_per_1000_usd"):
        formats.PRINTERS[form](found)
        assert words in capsys.readouterr().out


def test_chat_routes_classify(lab):
    def answer(request):
        text = json.loads(request.json["messages"][-1]["content"])["state"]["text"]
        said = json.dumps({"label": text.split()[-1]}) if text != "item 1 is red" else "I cannot say."
        return (anthropic_message if request.path == "/v1/messages" else openai_chat)(said)

    with ModelServer(answer) as server:
        lab.suite({api: decider(server, api=api) for api in ("openai", "anthropic")}, 8, {"pass_score": 87.5})
        lab.run()
    assert lab.attempts() == [("passed", "done", 87.5, 8)] * 2
    assert [(each.ece, each.brier, each.bins) for each in lab.report().calibrations] == [(None, None, [])] * 2


def test_a_stop_waits_for_answers_and_no_resume_pays_twice(lab):
    def script(request):
        if number(request) == 30 and broken:
            return BUSY
        if number(request) > 10:
            assert (asked_to_stop if number(request) == 11 else stopped).wait(60)
        return right(request)

    def stop():
        until(lambda: len(server.requests) == 18)
        lab.send("stop")
        asked_to_stop.set()
        until(lambda: lab.attempts("steps") == [(11,)])  # storing an answer also fetches the command
        stopped.set()

    asked_to_stop, stopped, broken = threading.Event(), threading.Event(), True
    with ModelServer(script) as server:
        lab.suite({"a": decider(server)}, 240)
        lab.run(stop)
        assert lab.attempts("reason, steps") == [("interrupted", len(server.requests))]
        lab.resume()
        assert lab.attempts("reason, steps")[1] == ("unavailable", 239)
        broken = False
        lab.resume()
    assert asked(server) == dict.fromkeys(range(1, 241), 1) | {30: 4}
    assert lab.attempts()[2] == ("passed", "done", 100, 240)
    found = lab.report().classifiers[0]
    assert (found.decisions, found.cost_per_1000_usd) == (240, pytest.approx(1))
    assert found.median_latency_seconds > 0


def test_a_killed_engine_keeps_every_answer(lab):
    def script(request):
        if number(request) > 10:
            killed.wait(60)
        return right(request)

    killed = threading.Event()
    with ModelServer(script) as server:
        lab.suite({"a": decider(server)})
        engine = lab.project.start("run", "suite.toml")
        until(lambda: len(server.requests) == 18)
        engine.kill()
        lab.project.finish(engine, -9)
        killed.set()
        server.requests.clear()
        ((lab.run_id,),) = lab.project.sql("SELECT id FROM runs")
        lab.resume()
    assert asked(server) == dict.fromkeys(range(11, 25), 1)
    assert lab.attempts("reason, steps") == [("interrupted", 10), ("done", 24)]


def test_an_escalation_that_was_cut_off_pays_only_for_its_second_answer(lab):
    def unsure(request):
        return right(request) if number(request) % 2 else system_one(request, probability=0.4)

    with ModelServer(unsure) as first, ModelServer(lambda _: error(401)) as second:
        lab.suite({"a": decider(first, escalate={"to": "b", "below": 0.5}), "b": decider(second)})
        lab.run()
        second.script = right
        lab.resume()
    assert asked(first) == dict.fromkeys(range(1, 25), 1)
    before, after = lab.attempts("reason, score, escalated")
    assert (before, after) == (("unavailable", None, 0), ("done", 100, 12))
    assert lab.report().classifiers[0].cost_per_1000_usd == pytest.approx(1.5)


def test_an_item_that_the_second_model_refuses_is_escalated_and_has_no_answer(lab):
    def second_opinion(request):
        return error(400, "flagged") if number(request) == 1 else right(request)

    with ModelServer(lambda r: right(r, probability=0.4)) as first, ModelServer(second_opinion) as second:
        lab.suite({"a": decider(first, escalate={"to": "b", "below": 0.5}), "b": decider(second)}, count=4)
        lab.run()
    assert lab.attempts("score, escalated") == [(75, 4)]
    assert lab.project.sql("SELECT count(*) FROM steps WHERE operation = expected") == [(3,)]


@pytest.mark.parametrize(
    ("reply", "reason", "steps"),
    [(BUSY, "unavailable", 0), (openai_chat('{"lab', finish_reason="length"), "truncated", 20)],
)
def test_trouble_that_is_not_the_items_ends_the_attempt_without_a_score(lab, reply, reason, steps):
    with ModelServer(lambda _: reply) as server:
        lab.suite({"a": decider(server, api="openai")}, 400)
        lab.run()
    assert lab.attempts() == [("invalid", reason, None, steps)]
    assert len(server.requests) < 60 and lab.report().classifiers[0].score is None


def test_one_cut_reply_costs_one_item(lab):
    def answer(request):
        text = json.loads(request.json["messages"][-1]["content"])["state"]["text"]
        if text == "item 7 is blue":
            return openai_chat('{"lab', finish_reason="length")
        return openai_chat(json.dumps({"label": text.split()[-1]}))

    with ModelServer(answer) as server:
        lab.suite({"a": decider(server, api="openai")}, 96)
        lab.run()
    assert lab.attempts() == [("passed", "done", pytest.approx(100 * 95 / 96), 96)]


@pytest.mark.parametrize(
    "message", ["You have reached your specified API usage limits.", "Some words that no pattern knows"]
)
def test_a_spend_limit_is_not_the_models_wrong_answer(lab, message):
    def limited(request):
        return right(request) if number(request) <= 20 else error(400, message)

    with ModelServer(limited) as server:
        lab.suite({"a": decider(server)}, 96)
        lab.run()
        assert lab.attempts() == [("invalid", "unavailable", None, 20)] and len(server.requests) < 40
        server.script = right
        server.requests.clear()
        lab.resume()
    assert asked(server) == dict.fromkeys(range(21, 97), 1)
    assert lab.report().classifiers[0].score == 100


def test_money_limits_are_passed_by_one_call_at_most(lab):
    with ModelServer(right) as server:
        lab.suite({"a": decider(server)}, limits={"cost_usd": 0.0105})
        lab.run()
        lab.suite({"a": decider(server)})
        lab.run(max_cost=0.005)
        lab.resume(max_cost=0.008)
        lab.resume(max_cost=1)
    ended = [("cost_limit", 11), ("interrupted", 5), ("interrupted", 8), ("done", 24)]
    assert (lab.attempts("reason, steps"), len(server.requests)) == (ended, 11 + 24)
    (row,) = lab.report().rows
    assert (row.cost_usd, row.mean_cost_usd, row.cost_per_pass) == pytest.approx([0.024] * 3)
    assert row.median_seconds == pytest.approx(sum(seconds for (seconds,) in lab.attempts("seconds")[1:]))


def test_attempts_share_the_runs_money_and_a_free_one_finishes(lab):
    with ModelServer(right) as server:
        lab.suite({name: decider(server, concurrency=1) for name in "abc"})
        lab.run(models=["a", "b", "c", "majority"], max_cost=0.012)
    assert 12 <= len(server.requests) <= 14
    assert lab.project.sql("SELECT status FROM runs") == [("cost_limit",)]
    assert lab.attempts("reason") == [("interrupted",)] * 3 + [("wrong",)]


def test_a_hold_asks_nothing_more_until_a_step_and_cancel_ends_it(lab):
    def steer():
        for count in (8, 9):
            until(lambda count=count: lab.attempts("held, steps") == [(1, count)])
            assert len(server.requests) == count
            lab.send("step" if count == 8 else "cancel")

    with ModelServer(right) as server:
        lab.suite({"a": decider(server)})
        lab.run(steer, hold_below=0.95)
    assert lab.attempts() == [("invalid", "cancelled", None, 9)]


def test_an_items_time_leaves_out_its_own_waiting_only(monkeypatch):
    now = 0
    monkeypatch.setattr("stepscope.attempt.clock.monotonic", lambda: now)
    trunk = Clock()
    with trunk.paused(), trunk.branch() as queued, trunk.branch() as asking:
        with queued.paused():
            now += 1
            with asking.paused():
                now += 10
        now += 2
        assert (queued.now(), asking.now(), trunk.now()) == (2, 3, 3)
    now += 4
    assert trunk.now() == 7


def test_regrade_follows_a_corrected_label_and_refuses_a_new_item(lab):
    lab.suite({}, 8, {"pass_score": 100})
    lab.run(models=["script"])
    lab.items(["green", *(LABELS * 2)[1:]])
    (changed,) = regrade.regrade(lab.db, lab.run_id, None)
    assert changed.flipped and changed.after.score == pytest.approx(100 * (3 + 2 / 3) / 4)
    lab.items(LABELS * 3)
    (refused,) = regrade.regrade(lab.db, lab.run_id, None)
    assert refused.after is None and "item 9 is new" in refused.note
    scored = lab.report().classifiers[0].tasks["t"]
    assert (scored.score, scored.confusion[1]) == (changed.after.score, [1, 2, 0, 0])


def test_check_finds_a_mark_that_anything_passes(lab):
    lab.suite({}, 8, {"pass_score": 25})
    (proof,) = controls.check(load(lab.source), SandboxPolicy(), print)
    assert [trial.holds for trial in proof.trials] == [True, False]
    with pytest.raises(BadInput, match="keywords needs items to learn from"):
        lab.run(models=["keywords"])


def test_one_answer_to_everything_does_not_pass_on_rare_labels(lab):
    rare = [f"rare{n}" for n in range(20)]
    lab.suite({}, task={"options": ["red", *rare]})
    lab.items(["red"] * 20 + rare)
    lab.run(models=["majority"])
    assert lab.attempts() == [("failed", "wrong", pytest.approx(100 / 21), 40)]


def test_tickets_shows_both_baselines_whether_or_not_they_play(lab):
    lab.source = find("tickets")
    assert [proof.holds for proof in controls.check(load(lab.source), SandboxPolicy(), print)] == [True, True]
    scores = []
    for models in ["majority", "keywords"], ["script"]:
        lab.run(models=models, tasks=["team"])
        scores.append({each.name: each.score for each in lab.report().classifiers})
    played, beside = scores
    assert played["majority"] == beside["majority (baseline)"] == 25
    assert 40 < played["keywords"] == beside["keywords (baseline)"] < beside["script"] == 100
