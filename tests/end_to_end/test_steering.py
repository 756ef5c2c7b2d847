"""A live run is steered through its store, from another process, as the monitor does it."""

import threading
from contextlib import contextmanager

from stepscope.attempt.steering import SteeringCommand
from stepscope.log.events import Choice
from stepscope.store.editor import StoreEditor
from stepscope.store.reader import StoreReader
from stepscope.store.search import search
from support import calc
from support.model_server import ModelServer, system_one
from support.project import until
from support.shop import decider, follows_goal, goal_of


class Cockpit:
    def __init__(self, store):
        self.store, self.run_id = store, store.run().id

    def attempt(self, task):
        return next((found for found in self.store.attempts(self.run_id) if found.task == task), None)

    def held_at(self, task, step):
        return until(lambda: (found := self.attempt(task)) and found.held and found.steps == step and found)

    def send(self, name, task=None, **fields):
        self.store.send(
            self.run_id, SteeringCommand(name=name, attempt_id=task and self.attempt(task).id, **fields)
        )


@contextmanager
def steered(project, server, *flags, hold_all=False, status=0):
    """The model's first answer waits until the cockpit is ready."""
    script, ready = server.script, threading.Event()
    server.script = lambda request: ready.wait(60) and script(request)
    engine = project.start("run", "suite.toml", *flags)
    until(lambda: server.requests)
    with StoreEditor(project.db) as store:
        cockpit = Cockpit(store)
        if hold_all:
            cockpit.send("hold")
        ready.set()
        yield cockpit
    project.finish(engine, status)
    project.stepscope("verify")


def test_hold_step_and_release_change_no_result(project, shop):
    with ModelServer(follows_goal) as server:
        project.suite(models={"jev": decider(server)}, tasks=[shop.walk("a", 3), shop.walk("later", 1)])
        with steered(project, server, "--jobs", 1, hold_all=True) as cockpit:
            cockpit.held_at("a", 1)
            assert "/walk/a/1" not in shop.visits
            cockpit.send("step", "a")
            cockpit.held_at("a", 2)
            assert "/walk/a/1" in shop.visits and "/walk/a/2" not in shop.visits
            cockpit.send("release", "a")
            cockpit.held_at("later", 1)
            cockpit.send("release")

    assert project.sql("SELECT outcome, assisted, held FROM attempts") == [("passed", 0, 0)] * 2
    with StoreReader(project.db) as store:
        times = "SELECT json_extract(data, '$.clock') FROM events WHERE type = ? ORDER BY id"
        assert (
            store.db.execute(times, ["held"]).fetchall() == store.db.execute(times, ["released"]).fetchall()
        )


def test_an_unsure_step_is_held_and_an_override_is_assisted(project, shop):
    def script(request):
        if goal_of(request) == "unsure" and not request.json["state"]["recent_actions"]:
            emma = request.option("click_target", "Emma")
            return system_one(request, operation="CLICK", click_target=emma, probability=0.4)
        return (
            system_one(request, operation="DONE") if goal_of(request) == "unsure" else follows_goal(request)
        )

    with ModelServer(script) as server:
        tasks = [shop.task("unsure", "unsure"), shop.task("sure", "Emma")]
        project.suite(models={"jev": decider(server)}, tasks=tasks)
        with steered(project, server, "--hold-below", 0.5) as cockpit:
            cockpit.held_at("unsure", 1)
            until(lambda: (other := cockpit.attempt("sure")) and other.outcome)
            cockpit.send("override", "unsure", step=1, choice=Choice(operation="CLICK", target_key="99"))
            cockpit.send("override", "unsure", step=2, choice=Choice(operation="BLOCKED"))
            cockpit.send("override", "unsure", step=1, choice=Choice(operation="CLICK", target_key="1"))
            unsure = cockpit.attempt("unsure").id

    assert project.sql("SELECT outcome, assisted FROM attempts ORDER BY rowid") == [
        ("passed", 1),
        ("failed", 0),
    ]
    first = "SELECT target, decided_by, probability FROM steps WHERE attempt_id = ? AND n = 1"
    assert project.sql(first, unsure) == [("Dune", "person", 0.4)]
    (row,) = project.report()["rows"]
    assert (row["passed"], row["assisted"], row["pass_rate"], row["strict_pass_rate"]) == (0, 1, 0, 0)
    with StoreReader(project.db) as store:
        assert store.view(unsure).steps[0].overridden.target == "Emma"
        assert search(store, store.run().id, "£54.86") == {unsure: [2]}


def test_a_message_reaches_a_coding_agent_and_cancel_ends_one_alone(project):
    with ModelServer(calc.plays(told=["echo Straße", calc.RIGHT], slow=["sleep 170"])) as server:
        tasks = [calc.task(project, "told"), calc.task(project, "slow")]
        project.suite(models={"coder": calc.author(server)}, tasks=tasks)
        with steered(project, server, hold_all=True) as cockpit:
            told = cockpit.held_at("told", 1).id
            cockpit.held_at("slow", 1)
            cockpit.send("message", "told", text="Mind the odd numbers.")
            cockpit.send("release")
            until(lambda: not cockpit.attempt("slow").held)
            cockpit.send("cancel", "slow")

    assert project.endings() == {"told": ("passed", "done"), "slow": ("invalid", "cancelled")}
    assert {"role": "user", "content": "Mind the odd numbers."} in server.requests[-1].json["messages"]
    assert project.sql("SELECT task FROM attempts WHERE assisted") == [("told",)]
    with StoreReader(project.db) as store:
        assert search(store, store.run().id, "STRASSE") == {told: [1]}


def test_a_monitor_can_stop_a_held_run(project, shop):
    with ModelServer(follows_goal) as server:
        project.suite(models={"jev": decider(server)}, tasks=[shop.task("a", "Dune")])
        with steered(project, server, hold_all=True, status=130) as cockpit:
            cockpit.held_at("a", 1)
            cockpit.send("stop")
        project.stepscope("resume")
    assert project.sql("SELECT reason FROM attempts ORDER BY rowid") == [("interrupted",), ("done",)]
