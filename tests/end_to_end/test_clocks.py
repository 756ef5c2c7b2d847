"""What counts as the agent's time, and what does not."""

import os
import signal
import threading
import time

from support import calc
from support.model_server import ModelServer, error, in_turn, openai_chat, streamed
from support.project import until
from support.streams import stream_of

SOLVES = calc.plays(half=[calc.RIGHT])


def test_a_paused_engine_costs_the_model_no_time(project):
    def first(request):
        assert awake.wait(60)
        return SOLVES(request)

    awake = threading.Event()
    with ModelServer(in_turn(first, SOLVES)) as server:
        models = {"a": calc.author(server, timeout_seconds=7)}
        project.suite(models=models, tasks=[calc.task(project)], limits={"seconds": 7})
        engine = project.start("run", "suite.toml")
        until(lambda: server.requests)
        os.killpg(engine.pid, signal.SIGSTOP)
        time.sleep(8)
        os.killpg(engine.pid, signal.SIGCONT)
        awake.set()
        project.finish(engine)
    assert project.endings() == {"half": ("passed", "done")} and len(server.requests) == 2
    assert max(project.calls("seconds")) < 7


def test_grading_is_timed_apart(project):
    slow = [{"text": "It takes its time", "check": "sleep 6; python -m hidden.even"}]
    with ModelServer(SOLVES) as server:
        task = calc.task(project, requirements=slow)
        project.suite(models={"a": calc.author(server)}, tasks=[task], limits={"seconds": 6})
        project.run()
    ((outcome, seconds, grading),) = project.sql("SELECT outcome, seconds, grading_seconds FROM attempts")
    assert outcome == "passed" and seconds < 6 <= grading


def test_an_overloaded_server_is_waited_for_outside_the_time_limit(project):
    busy = error(529, "Overloaded", headers={"retry-after": "2"})
    with ModelServer(in_turn(busy, busy, busy, busy, SOLVES)) as server:
        project.suite(models={"a": calc.author(server)}, tasks=[calc.task(project)], limits={"seconds": 6})
        assert "not counted as its time: HTTP 529: Overloaded" in project.run().stdout
    assert project.sql("SELECT outcome, cost_usd FROM attempts") == [("passed", 0.02)]
    assert project.sql("SELECT count(*) FROM events WHERE type = 'waiting'") == [(4,)]


def test_a_streamed_reply_may_take_longer_than_the_timeout(project):
    def slowly(_request):
        events = list(stream_of(openai_chat("One two three.\n" * 8, bash=calc.RIGHT), usage=True))
        for event in events:
            time.sleep(5 / len(events))
            yield event

    with ModelServer(in_turn(lambda request: streamed(slowly(request)), SOLVES)) as server:
        project.suite(models={"a": calc.author(server, timeout_seconds=3)}, tasks=[calc.task(project)])
        project.run()
    assert project.endings() == {"half": ("passed", "done")} and len(server.requests) == 2
    assert project.sql("SELECT count(*) > 0 FROM events WHERE type = 'streamed'") == [(1,)]
