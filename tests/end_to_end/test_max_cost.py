"""`--max-cost`, and what a call costs when its reply is lost."""

import os
import signal
import threading
import time

import pytest

from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.runs.budget import RunBudget
from support import calc
from support.model_server import ModelServer, Reply, in_turn, openai_chat, streamed, system_one
from support.project import until
from support.streams import stream_of

QUARTER = {"input": 250, "output": 0}
"""The server reports 1,000 input tokens, so that a call costs $0.25."""


def loops(_request):
    return openai_chat(bash="true")


def tasks(project, count):
    return [calc.task(project, f"t{n}") for n in range(count)]


def solves(request):
    return openai_chat("Done.") if calc.turn_of(request) else openai_chat(bash=calc.RIGHT)


def status(project):
    return project.sql("SELECT status FROM runs")[0][0]


@pytest.mark.parametrize("flags", [(), ("--cluster", "local")], ids=["here", "cluster"])
def test_looping_agents_stop_at_the_limit_and_resume_makes_them_again(project, flags):
    with ModelServer(loops) as server:
        project.suite(models={"a": calc.author(server, price=QUARTER)}, tasks=tasks(project, 4))
        project.run("--max-cost", 1, *flags)
        assert len(server.requests) == 4 and status(project) == "cost_limit"
        assert set(project.endings().values()) == {("invalid", "interrupted")}
        server.script = solves
        project.stepscope("resume", "--max-cost", 10)
    assert list(project.endings().values()) == [("passed", "done")] * 4
    assert project.report()["rows"][0]["cost_usd"] == pytest.approx(0.25 * len(server.requests))


@pytest.mark.parametrize("flags", [(), ("--cluster", "local")], ids=["here", "cluster"])
def test_classify_attempts_share_one_limit(project, flags):
    project.write("items.csv", "text,label\n" + "".join(f"item {n},{'ab'[n % 2]}\n" for n in range(60)))
    task = {"kind": "classify", "items": "items.csv", "question": "Which?", "options": ["a", "b"]}
    with ModelServer(system_one) as server:
        model = {"api": "systemone", "model": "m", "base_url": server.url, "price": {"input": 40}}
        project.suite(models={"a": model}, tasks=[{"id": f"t{n}", **task} for n in range(4)])
        project.run("--max-cost", 1, *flags)
    assert len(server.requests) == 25


def test_a_verifier_spends_from_the_same_limit(project):
    with ModelServer(solves) as author, ModelServer(loops) as verifier:
        project.suite(
            models={"a": calc.author(author, price=QUARTER), "v": calc.author(verifier, price=QUARTER)},
            setups={"checked": {"hooks": [{"use": "verifier", "verifier": "v"}]}},
            tasks=tasks(project, 1),
        )
        project.run("--max-cost", 1, "--model", "a", "--setup", "checked")
    assert (len(author.requests), len(verifier.requests)) == (2, 2)
    assert project.endings() == {"t0": ("invalid", "interrupted")}


def test_money_goes_to_attempts_that_can_finish(project):
    """Four jobs that began together would get one of their two turns each, and no result."""
    with ModelServer(solves) as server:
        project.suite(models={"a": calc.author(server, price=QUARTER)}, tasks=tasks(project, 6))
        project.run("--max-cost", 1, "--jobs", 4)
    assert list(project.endings().values()) == [("passed", "done")] * 2


def test_contestants_that_have_not_played_yet_do_not_all_start_at_once(project):
    with ModelServer(solves) as server:
        models = {name: calc.author(server, price=QUARTER) for name in "abcd"}
        project.suite(models=models, tasks=tasks(project, 1))
        project.run("--max-cost", 1, "--jobs", 4)
    assert project.endings("model") == {"a": ("passed", "done"), "b": ("passed", "done")}


def test_calls_that_wait_for_money_take_no_share_of_an_hourly_price(project):
    def slow(request):
        time.sleep(0.3)
        return system_one(request)

    project.write("items.csv", "text,label\n" + "".join(f"item {n},{'ab'[n % 2]}\n" for n in range(40)))
    task = {"id": "t", "kind": "classify", "items": "items.csv", "question": "Which?", "options": ["a", "b"]}
    with ModelServer(slow) as server:
        model = {"api": "systemone", "model": "m", "base_url": server.url, "usd_per_hour": 3600}
        project.suite(models={"a": model}, tasks=[task])
        project.run("--max-cost", 1)
    assert 1 <= len(server.requests) <= 4 and min(project.calls("cost_usd")) >= 0.3


@pytest.mark.parametrize("counts", [True, False])
def test_a_server_whose_streams_have_no_counts_is_asked_for_plain_replies(project, counts):
    def script(request):
        if request.json.get("stream") or not counts:
            return streamed(b"".join(stream_of(solves(request), usage=False)))
        return solves(request)

    with ModelServer(script) as server:
        project.suite(models={"a": calc.author(server)}, tasks=tasks(project, 1))
        printed = project.run("--max-cost", 1)
    assert "streams have no token counts" in printed.stdout
    assert project.calls("cost_usd") == [None, 0.01 if counts else None]
    assert project.endings() == {"t0": ("passed", "done") if counts else ("invalid", "cost_unknown")}


@pytest.mark.parametrize("contestants", [1, 3])
def test_a_limit_far_away_leaves_the_jobs_parallel(project, contestants):
    together = threading.Barrier(3, timeout=60)

    def script(request):
        if calc.turn_of(request):
            together.wait()
        return solves(request)

    with ModelServer(script) as server:
        models = {name: calc.author(server, price=QUARTER) for name in "abc"[:contestants]}
        project.suite(models=models, tasks=tasks(project, 3 // contestants))
        project.run("--max-cost", 1000, "--jobs", 3)
    assert list(project.endings("id").values()) == [("passed", "done")] * 3


def test_a_model_without_a_price_gets_one_call_and_goes_on_once_it_has_one(project):
    with ModelServer(solves) as server:
        model, three = calc.author(server), tasks(project, 3)
        del model["price"]
        project.suite(models={"a": model}, tasks=three)
        printed = project.run("--max-cost", 1)
        assert len(server.requests) == 1 and "give it a price" in printed.stdout + printed.stderr
        assert project.endings()["t0"] == ("invalid", "cost_unknown")
        assert {outcome for outcome, _ in project.endings().values()} == {"invalid"}
        project.suite(models={"a": calc.author(server)}, tasks=three)
        project.stepscope("resume")
    assert list(project.endings().values()) == [("passed", "done")] * 3


def test_a_price_for_input_alone_does_not_make_output_free(project):
    with ModelServer(solves) as server:
        project.suite(models={"a": calc.author(server, price={"input": 3})}, tasks=tasks(project, 1))
        assert "output" in project.refusal("run", "suite.toml", "--max-cost", 1)
        assert server.requests == []
        project.run()
    assert project.calls("cost_usd") == [None, None]


def broken_stream(request):
    return streamed(b"".join(list(stream_of(solves(request), usage=True))[:2]))


@pytest.mark.parametrize("loss", ["timeout", "hang-up", "broken stream"])
def test_a_lost_reply_has_an_unknown_cost_and_the_run_goes_on(project, loss):
    def silent(_request):
        server.closing.wait()
        return Reply(None)

    lost = {"timeout": silent, "hang-up": Reply(None), "broken stream": broken_stream}[loss]
    with ModelServer(in_turn(lost, solves)) as server:
        project.suite(models={"a": calc.author(server, timeout_seconds=3)}, tasks=tasks(project, 1))
        project.run("--max-cost", 1)
    assert project.endings() == {"t0": ("passed", "done")}
    assert project.calls("cost_usd") == [None, 0.01, 0.01]
    assert project.sql("SELECT cost_usd, unknown_costs FROM attempts") == [(None, 1)]


def test_lost_replies_use_up_the_limit(project):
    with ModelServer(in_turn(loops, Reply(None))) as server:
        project.suite(models={"a": calc.author(server, price=QUARTER)}, tasks=tasks(project, 6))
        project.run("--max-cost", 1, "--jobs", 1)
    assert len(server.requests) <= 4 and status(project) == "cost_limit"


def test_lost_replies_use_up_the_limit_also_before_any_price_is_known():
    budget = RunBudget(1)
    for number in range(1, 21):
        assert not budget.exhausted
        request = ev.Requested(attempt_id="a", role="player", model="m", number=number, request=Blob(b"{}"))
        budget.see(request)
        budget.see(request.lost("timed out"))
    assert budget.exhausted and budget.known_usd == 0


def test_a_call_that_the_time_limit_cuts_off_has_an_unknown_cost(project):
    with ModelServer(lambda _: server.closing.wait() and Reply(None)) as server:
        project.suite(models={"a": calc.author(server)}, tasks=tasks(project, 1), limits={"seconds": 3})
        project.run()
    assert project.sql("SELECT reason, cost_usd, unknown_costs FROM attempts") == [("time_limit", None, 1)]


def test_a_request_is_on_record_before_it_is_sent_and_survives_kill_9(project):
    def hangs(_request):
        on_record.extend(project.sql("SELECT pending_calls FROM attempts"))
        server.closing.wait()
        return Reply(None)

    on_record = []
    with ModelServer(in_turn(hangs, solves)) as server:
        project.suite(models={"a": calc.author(server)}, tasks=tasks(project, 1))
        engine = project.start("run", "suite.toml")
        until(lambda: on_record)
        os.killpg(engine.pid, signal.SIGKILL)
        project.finish(engine, -9)
        assert on_record == [(1,)]
        assert project.report()["rows"][0]["cost_usd"] is None
        project.stepscope("resume")
    assert project.calls("cost_usd") == [None, 0.01, 0.01]
    assert project.report()["rows"][0]["cost_usd"] is None
