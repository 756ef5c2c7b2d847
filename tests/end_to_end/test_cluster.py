"""Runs on a scheduler and two workers that were started apart, and on `--cluster local`."""

import os
import shutil
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cache

import psutil
import pytest

from stepscope.attempt.steering import SteeringCommand
from stepscope.errors import BadInput
from stepscope.log.events import Choice
from stepscope.runs import start
from stepscope.runs.engine_options import EngineOptions
from stepscope.runs.engine_process import run_engine
from stepscope.store.editor import StoreEditor
from stepscope.store.reader import StoreReader
from stepscope.suite.load import load
from stepscope.suite.source import read_file
from stepscope_adapters.dask import connect, heartbeat
from support import calc, tracker
from support.dask_cluster import Apart, all_gone, children, sender
from support.model_server import ModelServer, error, openai_chat, system_one
from support.project import STEPSCOPE, until
from support.s3_server import free_port
from support.shop import FILLER, decider, follows_goal, goal_of

KEY = "only-the-workers-know"
OWN_MODEL = """
    import labels
    from stepscope import Answer, Reply

    def usual(state, questions):
        return Reply({"label": Answer(labels.USUAL)}, cost_usd=0)
"""


@pytest.fixture(scope="module")
def schedulers(tmp_path_factory):
    """Gives the module's scheduler, or a new one once a test has killed it."""
    with ExitStack() as stack:
        yield cache(lambda: stack.enter_context(Apart(tmp_path_factory.mktemp("dask"))))


@pytest.fixture
def apart(schedulers):
    """Two live workers. Both have WORKER_KEY, and only the first has RARE_KEY."""
    if schedulers().scheduler.poll() is not None:
        schedulers.cache_clear()
    scheduler = schedulers()
    scheduler.workers = [worker for worker in scheduler.workers if worker.poll() is None]
    wanted = [{"WORKER_KEY": KEY, "RARE_KEY": KEY}, {"WORKER_KEY": KEY}]
    scheduler.add_workers(*wanted[len(scheduler.workers) :])
    return scheduler


def sorting(project, name, items=1, **keys):
    project.write(f"{name}.csv", "text,label\n" + "".join(f"{name} {n},low\n" for n in range(items)))
    options = {"low": "Little harm", "high": "Much harm"}
    return {
        "id": name,
        "kind": "classify",
        "items": f"{name}.csv",
        "question": "?",
        "options": options,
        "pass_score": 100,
        **keys,
    }


def says_low(request):
    return system_one(request, label="low")


def test_a_cluster_that_cannot_take_the_run_is_refused_before_anything_is_stored(project, monkeypatch):
    def refusal(address):
        source = read_file(project.suite(tasks=[sorting(project, "t")]))
        with pytest.raises(BadInput) as refused:
            start.begin(
                project.db, source, load(source, models=["script"]), options=EngineOptions(cluster=address)
            )
        return str(refused.value)

    with monkeypatch.context() as hurried:
        hurried.setattr(connect, "CONNECT_SECONDS", 0.2)
        assert "no Dask scheduler answers there" in refusal(f"tcp://127.0.0.1:{free_port()}")
    assert "give tcp://HOST:PORT, or local" in refusal("pigeon://127.0.0.1:1")
    monkeypatch.setattr(connect, "WORKER_SECONDS", 0.2)
    other = project.write("other/stepscope-9.9.dist-info/METADATA", "Name: stepscope\nVersion: 9.9\n").parent
    project.write("other/stepscope_adapters/__init__.py", "raise ImportError('not here')")
    with Apart(project.folder) as apart:
        assert f"no workers; start one with: dask worker {apart.address}" in refusal(apart.address)
        apart.add_workers({"PYTHONPATH": str(other.parent)})
        assert "has stepscope 9.9, and this is" in refusal(apart.address)
        shutil.rmtree(other)
        assert "cannot import stepscope" in refusal(apart.address)
    assert not project.db.exists()


def test_files_travel_hidden_tests_stay_hidden_and_keys_stay_on_the_workers(project, apart, tmp_path_factory):
    there, look = tmp_path_factory.mktemp("there"), f"grep -rh only-the-[g]rader . {apart.folder}"
    project.write("site/index.html", f'<a href="dune.html">Dune</a>{FILLER}')
    project.write("site/dune.html", f"<h1>Dune (Dune #1)</h1>{FILLER}")
    project.write("agent.sh", f'{look} "$STEPSCOPE_FOLDER"; cat "$STEPSCOPE_FOLDER/half.txt" >> calc.py')
    project.write("half.txt", "def half(n): return n / 2\n")
    project.write("own.py", OWN_MODEL)
    project.write("labels.py", "USUAL = 'low'")
    coding = calc.task(project, hidden="repo/secret", models=["coder", "outside"])
    (project.folder / "hidden").rename(project.folder / "repo/secret")
    site = {"id": "dune", "kind": "browser", "site": "site", "url": "/index.html", "goal": "Dune"}
    turns = [look, openai_chat(f"My key is {KEY}.", bash=calc.RIGHT)]

    def decides(request):
        return says_low(request) if request.options("label") else follows_goal(request)

    with ModelServer(decides) as server, ModelServer(calc.plays(half=turns)) as chat:
        project.suite(
            models={
                "jev": decider(server, api_key_env="WORKER_KEY"),
                "coder": calc.author(chat, api_key_env="WORKER_KEY"),
                "outside": {"api": "command", "command": "sh agent.sh", "reads": ["."]},
                "own": {"api": "own:usual"},
            },
            tasks=[
                coding,
                {**site, "expect": {"text": "Dune (Dune #1)"}, "models": ["jev"]},
                sorting(project, "severity", 2, models=["jev", "own"]),
            ],
        )
        # Only the engine sees the files, at a place that is empty for the workers.
        apart_from = ["bwrap", "--dev-bind", "/", "/", "--bind", project.folder, there, "--chdir", there]
        run = [STEPSCOPE, "run", "suite.toml", "--cluster", apart.address, "--no-controls"]
        done = subprocess.run([*apart_from, *run], env=project.env, capture_output=True, text=True)

    assert (done.returncode, done.stderr, list(there.iterdir())) == (0, "", []), done.stdout
    assert project.sql("SELECT outcome FROM attempts") == [("passed",)] * 5, done.stdout
    assert {request.headers["authorization"] for request in chat.requests} == {f"Bearer {KEY}"}
    stored = b"".join(data for (data,) in project.sql("SELECT data FROM blobs"))
    stored += "".join(data for (data,) in project.sql("SELECT data FROM events")).encode()
    assert b"My key is [key removed]." in stored and KEY.encode() not in stored
    assert calc.HIDDEN_MARK.encode() not in stored
    assert not list(apart.folder.rglob("calc.py"))
    until(lambda: not any(children(worker) for worker in apart.workers))


def test_a_grader_travels_with_its_files_and_stays_hidden(project, apart, tmp_path_factory):
    there = tmp_path_factory.mktemp("there")
    project.write("key.txt", "secret-42\n")
    project.write(
        "checks.py",
        """
        from pathlib import Path

        def answer(submission):
            key = Path(__file__).with_name("key.txt").read_text()
            return key in (submission.workspace / "answer.txt").read_text()
        """,
    )
    task = {"kind": "coding", "repo": ".", "request": "Answer."}
    task["graders"] = [{"use": "checks:answer", "files": ["key.txt"]}]
    commands = {"knows": "echo secret-$((6 * 7))", "looks": f"grep -rh secret-[0-9] . {apart.folder}"}
    plays = {name: [{"run": f"{command} > answer.txt"}] for name, command in commands.items()}
    project.suite(tasks=[task | {"id": name, "solution": turns} for name, turns in plays.items()])
    apart_from = ["bwrap", "--dev-bind", "/", "/", "--bind", project.folder, there, "--chdir", there]
    run = [STEPSCOPE, "run", "suite.toml", "--cluster", apart.address, "--model", "script"]
    done = subprocess.run([*apart_from, *run], env=project.env, capture_output=True, text=True)
    assert project.endings() == {"knows": ("passed", "done"), "looks": ("failed", "false_done")}, done


def test_a_model_whose_library_the_workers_lack_is_named_in_one_line(project, apart):
    project.write("own.py", OWN_MODEL)
    project.write("installed_here/labels.py", "USUAL = 'low'")
    project.suite(models={"own": {"api": "own:usual"}}, tasks=[sorting(project, "t")])
    project.env["PYTHONPATH"] = str(project.folder / "installed_here")
    run = [STEPSCOPE, "run", "suite.toml", "--cluster", apart.address]
    done = subprocess.run(run, cwd=project.folder, env=project.env, capture_output=True, text=True)
    ((status, detail),) = project.sql("SELECT status, detail FROM runs")
    assert (done.returncode, status) == (1, "failed"), done.stdout
    assert detail.endswith("models.own.api: own.py, line 2: ModuleNotFoundError: No module named 'labels'")


def test_hold_step_override_cancel_ctrl_c_and_resume(project, apart, shop):
    ready, unwritten = threading.Event(), []

    def must_be_written(path):
        step = "SELECT 1 FROM steps JOIN attempts ON id = attempt_id WHERE '/walk/' || task || '/' || n = ?"
        if path.startswith("/walk/") and not path.endswith("/0") and not project.sql(step, path):
            unwritten.append(path)

    def held_at(task, step):
        held = "SELECT id FROM attempts WHERE task = ? AND steps = ? AND held"
        return until(lambda: project.sql(held, task, step))[0][0]

    shop.on_visit = must_be_written
    with ModelServer(lambda request: ready.wait(60) and follows_goal(request)) as server:
        tasks = [shop.walk("a", 3), shop.walk("cancelled", 1), shop.walk("later", 1)]
        project.suite(models={"jev": decider(server)}, tasks=tasks)
        engine = project.start("run", "suite.toml", "--cluster", apart.address, "--jobs", 1, "--no-controls")
        until(lambda: server.requests)
        with StoreEditor(project.db) as store:
            run_id = store.run().id
            store.send(run_id, SteeringCommand(name="hold"))
            ready.set()
            a = held_at("a", 1)
            assert "/walk/a/1" not in shop.visits
            store.send(run_id, SteeringCommand(name="step", attempt_id=a))
            held_at("a", 2)
            assert "/walk/a/1" in shop.visits and "/walk/a/2" not in shop.visits
            store.send(
                run_id,
                SteeringCommand(name="override", attempt_id=a, step=2, choice=Choice(operation="DONE")),
            )
            store.send(run_id, SteeringCommand(name="cancel", attempt_id=held_at("cancelled", 1)))
            held_at("later", 1)
        os.killpg(engine.pid, signal.SIGINT)
        assert project.finish(engine, 130).stderr == ""
        until(lambda: not any(children(worker) for worker in apart.workers))
        project.stepscope("resume", "--cluster", apart.address)

    assert project.sql("SELECT task, reason, assisted FROM attempts ORDER BY rowid") == [
        ("a", "false_done", 1),
        ("cancelled", "cancelled", 0),
        ("later", "interrupted", 0),
        ("later", "done", 0),
    ]
    assert not unwritten


def test_a_model_that_is_down_a_worker_without_a_key_and_the_money_limit(project, apart):
    def rare_script(request):
        if len(rare.requests) <= 2:  # the first worker stays full until the second has been tried
            until(
                lambda: project.sql("SELECT 1 FROM attempts WHERE model = 'rare' AND reason = 'unavailable'")
            )
        return says_low(request)

    with ModelServer(lambda _: error(401)) as refusing, ModelServer(rare_script) as rare:
        models = {"refused": decider(refusing), "rare": decider(rare, api_key_env="RARE_KEY")}
        project.suite(models=models, tasks=[sorting(project, "t")])
        project.run("--cluster", apart.address, "--model", "refused", "--repeat", 4, "--jobs", 1)
        assert len(refusing.requests) == 1
        assert project.sql("SELECT reason FROM attempts") == [("unavailable",)] * 4

        flags = ["--cluster", apart.address, "--model", "rare", "--repeat", 12, "--jobs", 6]
        done = project.run(*flags)
        keyless = project.sql("SELECT detail FROM attempts WHERE model = 'rare' AND outcome = 'invalid'")
        unlimited = len(rare.requests)
        project.run(*flags, "--max-cost", 0.03)

    ((detail,),) = set(keyless)
    assert len(keyless) <= 2  # it gets no more once it is known to lack the key
    assert "on worker tcp://127.0.0.1:" in detail and "RARE_KEY is not set" in detail
    assert "RARE_KEY is not set" in done.stdout
    assert len(rare.requests) - unlimited == 3
    assert project.sql("SELECT status FROM runs ORDER BY rowid") == [("finished",)] * 2 + [("cost_limit",)]


def test_with_one_of_two_workers_killed_each_task_has_one_result(project, apart, shop):
    victim, killed, busy, asked = apart.workers[1], threading.Event(), {}, Counter()

    def script(request):
        state = request.json["state"]
        if request.options("label"):
            asked[str(state)] += 1
            midway = " 2'" in str(state)
        else:
            midway = bool(state["recent_actions"])
        if midway and not killed.is_set():
            busy[request.port] = sender(request, apart.workers), bool(request.options("label"))
            killed.wait(60)
        return says_low(request) if request.options("label") else follows_goal(request)

    with ModelServer(script) as server:
        tasks = [shop.walk("a", 2), shop.walk("b", 2), sorting(project, "c", 3), sorting(project, "d", 3)]
        project.suite(models={"jev": decider(server)}, tasks=[*tasks, sorting(project, "later")])
        engine = project.start("run", "suite.toml", "--cluster", apart.address, "--no-controls")
        until(lambda: len(busy) == 4)
        until(lambda: len(project.sql("SELECT 1 FROM attempts WHERE kind = 'classify' AND steps = 2")) == 2)
        assert Counter(busy.values()) == {(w, sorts): 1 for w in apart.workers for sorts in (True, False)}
        its_browser = children(victim)
        victim.kill()
        victim.wait()
        killed.set()
        assert project.finish(engine).stderr == ""

    counted = "SELECT task FROM attempts WHERE outcome = 'passed' ORDER BY task"
    assert project.sql(counted) == [("a",), ("b",), ("c",), ("d",), ("later",)]
    columns = "kind, reason, known_cost_usd > 0, unknown_costs"
    others = project.sql(f"SELECT {columns} FROM attempts WHERE outcome IS NOT 'passed' ORDER BY 1")
    assert others == [(kind, "interrupted", 1, 1) for kind in ("browser", "classify")]
    assert sorted(asked.values()) == [1] * 6 + [2]  # only the item that was in flight is asked again
    assert its_browser and until(lambda: all_gone(its_browser))
    project.stepscope("verify")


def test_a_frozen_worker_is_given_up_and_used_again_once_it_wakes(project, apart, monkeypatch):
    monkeypatch.setattr(heartbeat, "BEAT_SECONDS", 0.4)
    asked = []

    def script(request):
        asked.append(sender(request, apart.workers))
        if len(asked) <= 2:
            asked[0].send_signal(signal.SIGCONT)
            asked[-1].send_signal(signal.SIGSTOP)
            # Until the signal takes hold, another of its threads could still read the answer.
            until(lambda frozen=asked[-1]: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED)
        return says_low(request)

    with ModelServer(script) as server, ExitStack() as thaw:
        for worker in apart.workers:
            thaw.callback(worker.send_signal, signal.SIGCONT)
        source = read_file(project.suite(models={"jev": decider(server)}, tasks=[sorting(project, "a")]))
        options = EngineOptions(cluster=apart.address)
        run_engine(
            project.db, start.begin(project.db, source, load(source), options=options), options, Future()
        )

    assert project.sql("SELECT reason FROM attempts ORDER BY rowid") == [("interrupted",)] * 2 + [("done",)]
    assert asked[0] is asked[2] is not asked[1]


def test_workers_stop_when_the_engine_is_killed_and_a_run_fails_with_its_scheduler(project, apart):
    def sleeping():
        return [p for w in apart.workers for p in children(w) if not all_gone([p]) and p.name() == "sleep"]

    def has_repo():
        # Unlike `rglob`, `os.walk` passes over a folder that a worker removes meanwhile.
        return any("calc.py" in files for _, _, files in os.walk(apart.folder))

    with ModelServer(calc.plays(half=["sleep 170"])) as chat:
        project.suite(models={"coder": calc.author(chat)}, tasks=[calc.task(project)])
        engine = project.start("run", "suite.toml", "--cluster", apart.address)
        commands = until(sleeping)
        assert has_repo()
        engine.kill()
        until(lambda: all_gone(commands) and not has_repo())
        assert len(chat.requests) == 1

        engine = project.start("resume", "--cluster", apart.address)
        commands = until(sleeping)
        apart.scheduler.kill()
        assert "the scheduler was lost" in project.finish(engine, 1).stdout
        until(lambda: all_gone(commands))
    assert project.sql("SELECT reason FROM attempts") == [("interrupted",)] * 2


def test_a_local_cluster_is_private_gives_up_on_a_killer_and_ends_with_the_engine(project):
    def script(request):
        if "killer" in str(request.json["state"]):
            sender(request, children(engine)).kill()
        server.closing.wait()
        return says_low(request)

    with ModelServer(script) as server:
        project.suite(
            models={"jev": decider(server)}, tasks=[sorting(project, "killer"), sorting(project, "b")]
        )
        engine = project.start(
            "run", "suite.toml", "--cluster", "local", "--jobs", 1, TMPDIR=str(project.folder)
        )
        until(lambda: len(server.requests) == 4, 120)
        processes = children(engine)
        listening = [c for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
        engine.kill()
        done = project.finish(engine, -signal.SIGKILL)
        until(lambda: all_gone(processes))

    assert done.stderr == ""
    attempts = project.sql("SELECT task, reason FROM attempts ORDER BY rowid")
    assert attempts == [*[("killer", "interrupted")] * 3, ("b", None)]
    assert project.sql("SELECT 1 FROM events WHERE data LIKE '%killer with jev lost its worker 3 times%'")


def test_a_worker_starts_each_attempts_app_from_the_files_that_it_is_sent(project, apart):
    shutil.copy(tracker.__file__, project.folder / "server.py")
    project.write("seed/4.closed", "")
    apps = {"tracker": {"start": "pwd; ls $STATE; python server.py", "seed": "seed"}}
    with ModelServer(follows_goal) as server:
        project.suite(apps=apps, models={"m": decider(server)}, tasks=[tracker.ticket("t", app="tracker")])
        project.run("--cluster", apart.address, "--repeat", "2")
    assert project.sql("SELECT outcome FROM attempts") == [("passed",)] * 2
    with StoreReader(project.db) as store:
        (logged,) = store.view(store.attempts(store.run().id)[0].id).app_logs
        folder, *rest = store.read(logged.log).decode().splitlines()
    assert folder != str(project.folder) and rest == ["4.closed", "closed /ticket/3"]


def test_no_pass_is_inherited_from_work_that_only_the_engine_or_another_worker_saw(project, tmp_path):
    with Apart(tmp_path) as apart, tracker.Tracker(tmp_path / "state") as site:
        apart.add_workers(*({"XDG_STATE_HOME": str(tmp_path / name)} for name in "ab"))
        start, closed = f"{site.url}/issues", {"text": "4 is closed"}
        tasks = [
            tracker.ticket("after-check", "3", start, solution=[{"click": "3"}, {"click": "Close"}]),
            tracker.ticket("closes-and-leaves", "4, Close, Home", start, expect=closed),
            tracker.ticket("after-a-failure", "4", start, expect=closed),
        ]
        senders = {}

        def script(request):
            """The first worker to close the ticket is lost, with all that it has seen."""
            if goal_of(request) == "4" and (closer := senders.pop("4, Close, Home", None)):
                closer.kill()
            else:
                senders[goal_of(request)] = sender(request, apart.workers)
            return follows_goal(request)

        with ModelServer(script) as server:
            project.suite(models={"m": decider(server)}, tasks=tasks)
            project.stepscope("check", "suite.toml", "--task", "after-check")
            project.run("--cluster", apart.address, "--jobs", "1")
    sql = "SELECT outcome, detail LIKE '%for any visitor%' FROM attempts WHERE reason != 'interrupted'"
    assert project.sql(f"{sql} ORDER BY rowid") == [("invalid", 1), ("failed", 0), ("invalid", 1)]
    assert not list(tmp_path.glob("[ab]/stepscope/sites")), "`--forget-site` could not reach a worker's files"
