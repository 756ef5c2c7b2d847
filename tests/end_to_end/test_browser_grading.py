"""Grading by the backend, an answer, giving up and a judge. Only the models are scripted."""

import json
import shutil

import pytest

from support import tracker
from support.model_server import ModelServer, error, openai_chat, system_one
from support.playwright_agent import agent
from support.shop import decider, follows_goal
from support.tracker import ticket

APPS = {"tracker": {"start": "python server.py"}}
PRICES = "<title>Prices</title><p>Plums: $1,234.50</p><p>Figs: $7</p><a href='#'>Order plums</a>"
CHECK = """
import os, sys, urllib.request
page = urllib.request.urlopen(os.environ["APP_URL"] + "/ticket/3").read().decode()
print("closed:", os.listdir(os.environ["STATE"]))
sys.exit("is closed" not in page)
"""


@pytest.fixture(autouse=True)
def files(project):
    shutil.copy(tracker.__file__, project.folder / "server.py")
    project.write("site/index.html", PRICES)
    project.write("check.py", CHECK)
    project.write("mine.py", "def closed(submission): return (submission.state / '3.closed').exists()")


def on_site(name, goal="DONE", **keys):
    return {"id": name, "kind": "browser", "site": "site", "url": "/", "goal": goal, **keys}


def details(project, key="task"):
    return dict(project.sql(f"SELECT {key}, detail FROM attempts"))


def test_the_backend_decides_and_a_regrade_never_asks_it_again(project):
    keys = {"app": "tracker", "expect": {"command": "python check.py"}, "graders": "mine:closed"}
    tasks = [ticket("right", "Close, Home", **keys), ticket("idle", "DONE", **keys)]
    with ModelServer(follows_goal) as server:
        suite = {"apps": APPS, "models": {"m": decider(server)}}
        project.suite(**suite, tasks=tasks)
        project.run()
    assert project.endings() == {"right": ("passed", "done"), "idle": ("failed", "false_done")}
    assert details(project)["idle"] == (
        "expected that `python check.py` exits with 0, but found status 1: closed: []; not met: mine:closed"
    )

    keys["expect"]["urls"] = "/ticket/*"
    project.suite(**suite, tasks=tasks)
    project.stepscope("regrade")
    assert details(project)["right"].startswith("expected that the URL is /ticket/*, but found http://")
    assert "check.py" not in details(project)["right"] and "mine" not in details(project)["right"]

    del keys["expect"]["urls"]
    project.suite(**suite, tasks=tasks)
    project.write("check.py", "")
    done = project.start("regrade").communicate()
    assert "expect.command, as it is now, did not grade" in " ".join("".join(done).split())
    assert {outcome for outcome, _ in project.endings().values()} == {"failed"}


def test_a_command_that_crashes_stops_the_run_before_any_spend(project):
    project.write("check.py", "import absent_module")
    with ModelServer(follows_goal) as server:
        tasks = [on_site("one", expect={"command": "python check.py"})]
        project.suite(run={"controls": True}, models={"m": decider(server)}, tasks=tasks)
        said = project.run(status=1).stderr
    assert "No module named 'absent_module'" in said and server.requests == []


def test_every_kind_of_contestant_can_answer(project):
    def serve(request):
        if "questions" in request.json:
            return system_one(request, operation="DONE", answer=request.option("answer", "$1,234.50"))
        asked = json.loads(request.json["messages"][-1]["content"])
        if "field" not in asked:
            return openai_chat('{"operation": "DONE"}')
        assert "Plums" in asked["page"]["text"]
        return openai_chat(json.dumps({"text": {"chat": 1234.5, "mute": ""}[request.json["model"]]}))

    with ModelServer(serve) as server:
        chat = {"api": "openai", "base_url": server.url, "price": {"input": 1, "output": 1}}
        models = {
            "chat": chat | {"model": "chat"},
            "mute": chat | {"model": "mute"},
            "picks": decider(server),
        }
        models |= {"helped": decider(server, text_helper="chat")}
        models |= {"outside": {"api": "command", "command": "echo 1234.50; echo 7"}}
        expect = {"answer": ["1234.50", "a lot"], "command": 'test -n "$ANSWER"'}
        task = on_site("price", expect=expect, solution=[{"answer": "A LOT"}])
        project.suite(run={"models": [*models, "script"]}, models=models, tasks=[task])
        project.run()
    assert {row[0]: row[1:] for row in project.sql("SELECT model, outcome, answer FROM attempts")} == {
        "chat": ("passed", "1234.5"),
        "mute": ("failed", None),
        "picks": ("passed", "$1,234.50"),
        "helped": ("passed", "1234.5"),
        "outside": ("failed", "7"),
        "script": ("passed", "A LOT"),
    }
    assert details(project, "model")["outside"] == (
        "expected that the answer is '1234.50' or 'a lot', but found '7'"
    )
    project.suite(models=models, tasks=[task | {"expect": expect | {"answer": 7}}])
    project.stepscope("regrade")
    assert [name for name, (outcome, _) in project.endings("model").items() if outcome == "passed"] == [
        "outside"
    ]


def test_downloads_reach_the_grader_whoever_plays(project):
    project.write("site/index.html", "<a href=a.csv download='prices.csv'>Export</a>")
    project.write("site/a.csv", "figs,7")
    body = "with page.expect_download(): page.click('a')"
    models = {"outside": agent(project, "outside", body), "idle": {"api": "command", "command": "true"}}
    expect = {"command": 'grep -qs figs "$DOWNLOADS/prices.csv" || exit 1'}
    task = on_site("export", expect=expect, solution=[{"click": "Export"}])
    project.suite(run={"models": [*models, "script"]}, models=models, tasks=[task])
    project.run()
    outcomes = {name: outcome for name, (outcome, _) in project.endings("model").items()}
    assert outcomes == {"outside": "passed", "script": "passed", "idle": "failed"}


def test_only_giving_up_passes_a_task_that_cannot_be_done(project):
    ends = {"quits": "echo BLOCKED", "crashes": "echo 'KeyError: 1'; exit 1"}
    models = {name: {"api": "command", "command": command} for name, command in ends.items()}
    blocked, gives_up = {"blocked": True}, {"solution": [{"do": "BLOCKED"}], "models": ["script"]}
    tasks = [
        on_site("outside", expect=blocked, models=list(ends)),
        on_site("quit", expect=blocked, **gives_up),
        on_site("claimed", expect=blocked, solution=[], models=["script"]),
        on_site("damaged", expect=blocked | {"text": "Figs: $8"}, **gives_up),
        on_site("typo", expect={"text": "Ordered"}, solution=[{"click": "Order plum"}], models=["script"]),
    ]
    project.suite(models=models, tasks=tasks)
    project.run()
    assert project.endings("iif(model = 'script', task, model)") == {
        "quits": ("passed", "done"),
        "crashes": ("failed", "blocked"),
        "quit": ("passed", "done"),
        "claimed": ("failed", "false_done"),
        "damaged": ("failed", "blocked"),
        "typo": ("failed", "blocked"),
    }
    assert 'shows "Figs: $8", but found at best "Figs: $7"' in details(project)["damaged"]
    assert details(project)["typo"].endswith("nearest: 'Order plums' (CLICK)")


def test_a_judge_is_priced_labelled_and_asked_only_where_it_decides(project):
    def judge(request):
        assert request.json["state"]["answer"] == "7" and "Figs" in request.json["state"]["text"]
        verdict = request.json["questions"]["verdict"]["instructions"]["criteria"]
        return error(400) if verdict == "broken" else system_one(request, verdict=verdict)

    def task(name, verdict, **more):
        expect = {"judge": {"model": "wise", "criteria": verdict}, **more}
        return on_site(name, expect=expect, solution=[{"answer": "7"}])

    tasks = [task("pass", "pass"), task("fail", "fail"), task("page", "pass", text="Pears")]
    with ModelServer(judge) as server:
        models = {"wise": decider(server), "player": {"api": "script"}}
        project.suite(run={"jobs": 1}, models=models, tasks=[*tasks, task("broken", "broken")])
        project.start("run", "suite.toml").communicate()
        project.start("regrade").communicate()
    assert len(server.requests) == 3
    assert project.sql("SELECT task, model, outcome, cost_usd FROM attempts ORDER BY rowid") == [
        ("pass", "player", "passed", 0.01),
        ("fail", "player", "failed", 0.01),
        ("page", "player", "failed", 0),
        ("broken", "player", "invalid", 0),
    ]
    assert "the opinion of a model judge, wise" in json.dumps(project.report())
