import os
import random
import signal
import sqlite3
import threading
import time
from contextlib import suppress

import psutil
import pytest

import stepscope
from stepscope.store.reader import StoreReader
from stepscope.store.verify import verify
from support import calc
from support.model_server import ModelServer
from support.project import processes_with, until
from support.shop import decider, follows_goal

SEED = 1
KILLS = 3


def events(project):
    try:
        return project.sql("SELECT * FROM events ORDER BY id")
    except sqlite3.OperationalError:  # the store is not there yet
        return []


def test_sigkill_at_seeded_random_moments_loses_nothing(project, shop, all_gone):
    chance = random.Random(SEED)
    turns = [*["echo step"] * 8, calc.RIGHT]
    with ModelServer(follows_goal) as server, ModelServer(calc.plays(one=turns, two=turns)) as chat:
        walks = [shop.walk(name, 8, models=["jev"]) for name in "ab"]
        changes = [calc.task(project, name, models=["coder"]) for name in ("one", "two")]
        models = {"jev": decider(server), "coder": calc.author(chat)}
        tasks = [walks[0], changes[0], walks[1], changes[1]]
        project.suite(run={"controls": False, "jobs": 2}, models=models, tasks=tasks)

        engine = project.start("run", "suite.toml")
        until(project.db.exists)
        engine.kill()  # while the store is being made
        project.finish(engine, -signal.SIGKILL)

        for _ in range(KILLS):
            before = len(events(project))
            engine = project.start(*(["resume"] if before else ["run", "suite.toml"]))
            due = before + chance.randint(5, 60)
            until(lambda due=due: len(events(project)) >= due)
            time.sleep(chance.uniform(0, 0.03))  # to land inside a step, and not just after a commit
            committed = events(project)
            engine.kill()
            project.finish(engine, -signal.SIGKILL)
            until(all_gone)

            assert events(project)[: len(committed)] == committed
            with StoreReader(project.db) as store:
                assert store.run().status == "interrupted" and verify(store).damage == []
            clicked = "SELECT count(*) FROM steps WHERE operation = 'CLICK'"
            assert project.sql(clicked)[0][0] >= sum(not path.endswith("/0") for path in shop.visits)
        project.stepscope("resume")

    attempts = stepscope.Store(project.db).attempts()
    assert sorted(made.task for made in attempts if made.outcome == "passed") == ["a", "b", "one", "two"]
    assert {(made.reason, made.detail) for made in attempts if made.outcome != "passed"} == {
        ("interrupted", "the engine died")
    }


def test_after_sigkill_every_action_has_its_step_and_resume_finishes(project, shop, all_gone):
    lock, actions = threading.Lock(), []

    def kill_at_the_seventh_action(path):
        # From inside the action, while the engine is still waiting for this very page.
        with lock:
            actions.extend([] if path.endswith("/0") else [path])
            if len(actions) == 7:
                engine.kill()

    with ModelServer(follows_goal) as server:
        project.suite(models={"jev": decider(server)}, tasks=[shop.walk(f"t{n}", 4) for n in range(5)])
        shop.on_visit = kill_at_the_seventh_action
        engine = project.start("run", "suite.toml", "--jobs", 3)
        project.finish(engine, -signal.SIGKILL)
        until(all_gone)
        shop.on_visit = lambda path: None

        stored = project.sql(
            "SELECT '/walk/' || task || '/' || n FROM steps JOIN attempts ON id = attempt_id"
            " WHERE operation = 'CLICK'"
        )
        assert len(actions) >= 7 and set(actions) <= {path for (path,) in stored}
        unfinished = project.sql("SELECT id, steps, cost_usd FROM attempts WHERE outcome IS NULL ORDER BY id")
        assert any(steps and cost for _, steps, cost in unfinished)
        assert project.report()["runs"][0]["status"] == "interrupted"

        (project.folder / "suite.toml").unlink()
        project.stepscope("resume")

    interrupted = (
        "SELECT id, steps, cost_usd FROM attempts WHERE (outcome, reason) = ('invalid', 'interrupted')"
    )
    assert project.sql(f"{interrupted} ORDER BY id") == unfinished
    passed = project.sql("SELECT task FROM attempts WHERE outcome = 'passed' ORDER BY task")
    assert passed == [(f"t{n}",) for n in range(5)]
    assert project.sql("SELECT status FROM runs") == [("finished",)]
    assert "nothing left to run" in project.stepscope("resume").stdout


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]])
def test_no_command_outlives_a_killed_engine(project, flags):
    marker = f"300.{os.getpid()}{len(flags)}"
    with ModelServer(calc.plays(half=[f"sleep {marker} & sleep {marker}"])) as chat:
        project.suite(models={"coder": calc.author(chat)}, tasks=[calc.task(project)])
        engine = project.start("run", "suite.toml", *flags)
        until(lambda: len(processes_with(f"sleep\0{marker}")) == 2)
        engine.kill()
        until(lambda: not processes_with(f"sleep\0{marker}"))
    assert project.sql("SELECT operation FROM steps") == [("bash",)]


def test_a_killed_browser_ends_one_attempt_and_the_next_gets_a_new_one(project, shop):
    def kill_the_browser(path):
        if path == "/walk/first/2":
            for process in psutil.Process(engine.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if "--remote-debugging-pipe" in process.cmdline():
                        process.kill()

    with ModelServer(follows_goal) as server:
        project.suite(models={"jev": decider(server)}, tasks=[shop.walk("first", 4), shop.walk("next", 1)])
        shop.on_visit = kill_the_browser
        engine = project.start("run", "suite.toml", "--jobs", 1, "--no-controls")
        done = project.finish(engine)

    assert project.endings() == {"first": ("invalid", "harness_error"), "next": ("passed", "done")}
    ((steps, detail),) = project.sql("SELECT steps, detail FROM attempts WHERE task = 'first'")
    assert steps == 2 and "browser" in detail and detail in done.stdout, detail
    assert "stepscope resume" in done.stdout and done.stderr == ""
