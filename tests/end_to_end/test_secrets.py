"""Secrets in whole runs, with real Chromium. Only the models are scripted."""

import json
import time
from urllib.parse import quote_plus

import pytest

from support import calc
from support.model_server import ModelServer, error, openai_chat, streamed, system_one
from support.shop import PAGES, Shop, decider, follows_goal
from support.streams import stream_of

PASSWORD = 'Dummy h&rse "77"'
DECLARED = {"password": {"env": "SHOP_PASSWORD"}}


@pytest.fixture(autouse=True)
def login_pages(monkeypatch):
    fields = "<label>User <input name=u></label><label>Password <input name=p type=password></label>"
    monkeypatch.setitem(PAGES, "/login", f'<form action="/echo">{fields}<button>Enter</button></form>')
    echo = "<h1></h1><script>document.querySelector('h1').innerText = 'Hello ' + "
    monkeypatch.setitem(PAGES, "/echo", echo + "new URLSearchParams(location.search).get('p')</script>")


def holding(project, word, *patterns):
    paths = [path for pattern in patterns for path in project.folder.glob(pattern)]
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    assert len(paths) >= len(patterns)
    return sorted({file.relative_to(project.folder).parts[0] for file in files if word in file.read_bytes()})


def plays(*moves, text):
    """Clicks or fills these labels in turn, whatever the goal says, and writes `text` as the helper."""

    def script(request):
        if "messages" in request.json:
            return openai_chat(json.dumps({"text": text}))
        done = len(request.json["state"]["recent_actions"])
        if done >= len(moves):
            return system_one(request, operation="DONE")
        if field := request.option("type_text_target", moves[done]):
            return system_one(request, operation="TYPE_TEXT", type_text_target=field)
        return system_one(
            request, operation="CLICK", click_target=request.option("click_target", moves[done])
        )

    return script


def players(server):
    return {"m": decider(server, text_helper="scribe"), "scribe": calc.author(server)}


def test_a_declared_secret_is_typed_and_graded_but_never_seen_or_stored(project, shop):
    goal, expect = "Log in with the password {{password}}", {"text": ["Hello {{password}}"]}
    moves = [{"type": "{{password}}", "into": "Password"}, {"click": "Enter"}]
    task = shop.task("login", goal, "/login", expect=expect, solution=moves)
    with ModelServer(plays("Password", "Enter", text="{{password}}")) as server:
        project.suite(secrets=DECLARED, models=players(server), tasks=[task])
        assert "SHOP_PASSWORD is not set" in project.refusal("run", "suite.toml")
        project.stepscope("check", "suite.toml", SHOP_PASSWORD=PASSWORD)
        project.run("--film", SHOP_PASSWORD=PASSWORD)
        assert project.endings() == {"login": ("passed", "done")}
        ((attempt,),) = project.sql("SELECT id FROM attempts")
        project.stepscope("fork", attempt, "--step", "3", SHOP_PASSWORD=PASSWORD)
        project.stepscope("regrade", SHOP_PASSWORD=PASSWORD)
    assert project.sql("SELECT outcome FROM attempts") == [("passed",)] * 2
    assert shop.visits.count(f"/echo?u=&p={quote_plus(PASSWORD)}") == 3
    assert "Hello {{password}}" in server.requests[-1].body.decode()
    assert not any(b"Dummy" in request.body for request in server.requests)
    assert holding(project, b"Dummy", "stepscope.db*") == []
    assert project.sql("SELECT 1 FROM events WHERE type = 'pictured' AND data LIKE '%\"step\":3%'") == []


def test_a_declared_secret_is_typed_only_on_the_tasks_own_hosts(project, shop, monkeypatch):
    with Shop() as other, ModelServer(plays("Password", "Enter", text="{{password}}")) as server:
        monkeypatch.setitem(PAGES, "/framed", f'<iframe src="{other.url}/login" width=900></iframe>')
        tasks = [shop.task("framed", "Use {{password}}", "/framed"), shop.task("unnamed", "Log in", "/login")]
        project.suite(secrets=DECLARED, models=players(server), tasks=tasks)
        project.run(SHOP_PASSWORD=PASSWORD)
        assert "Dummy" not in "".join(shop.visits + other.visits)
        refusals = "".join(data for (data,) in project.sql("SELECT data FROM events WHERE type = 'acted'"))
        assert f"not on {other.url}" in refusals and "not a secret of this task" in refusals

        hosts = [other.url.removeprefix("http://")]
        secrets = {"password": {**DECLARED["password"], "hosts": hosts}}
        project.suite(secrets=secrets, models=players(server), tasks=tasks[:1])
        project.run(SHOP_PASSWORD=PASSWORD)
        assert other.visits[-1] == f"/echo?u=&p={quote_plus(PASSWORD)}"


def test_nothing_undeclared_leaves_the_store(project, shop):
    def script(request):
        if request.json["model"] == "down":
            return error(401, f"{request.path} with {request.json['api_key']} is refused")
        return plays("Password", "Enter", text="Dummy-typed-77")(request)

    with ModelServer(script) as server:
        down = {"model": "down", "base_url": f"{server.url}/v1?key=Dummy-base-1234"}
        models = players(server) | {
            "down": calc.author(server, params={"api_key": "Dummy-params-1234"}) | down,
            "agent": {"api": "command", "command": "echo $TOKEN | tee a; base64 a", "pass_env": ["TOKEN"]},
        }
        typed = {"expect": {"urls": ["*/echo*"]}, "models": ["m"]}
        tasks = [
            shop.task("typed", "Log in", "/login?access_token=Dummy-query-1234", **typed),
            shop.task("given", "Log in as ada with the password Dummy-goal-77", "/login", **typed),
            calc.task(project, models=["down", "agent"]),
        ]
        tasks[1]["url"] = tasks[1]["url"].replace("//", "//ada:Dummy-basic-1234@")
        project.suite(models=models, tasks=tasks)
        project.run(TOKEN="Dummy-passed-1234")
    assert project.endings()["typed"] == project.endings()["given"] == ("passed", "done")
    project.stepscope("publish", "-o", "site")
    exports = {"sqlite": "run.db", "atif": "atif", "decisions": "decisions.jsonl", "done-check": "pages.csv"}
    for form, name in exports.items():
        project.stepscope("export", "--format", form, "-o", name)
    project.write("report.json", json.dumps(project.report()))
    made = "site", "run.db", "atif", "decisions*", "pages.csv", "report.json", "stepscope.db"
    assert holding(project, b"Dummy-", *made) == ["stepscope.db"]
    assert holding(project, b"Dummy-passed", *made) == holding(project, b"RHVtbXktcGFzc2Vk", *made) == []
    project.stepscope("verify", "--db", "run.db")


@pytest.mark.parametrize("key", ["placeholder", "sk-dummy-0123456789"])
def test_a_key_in_a_task_changes_neither_the_task_nor_its_grade(project, key):
    check = {"text": "It is there", "check": f"grep -qx {key} found.txt"}
    task = calc.task(project, requirements=[check])
    with ModelServer(calc.plays(half=[f"echo {key} > found.txt"])) as server:
        task["request"] += f" Write {key} down."
        project.suite(models={"m": calc.author(server, api_key_env="DUMMY")}, tasks=[task])
        project.run(DUMMY=key)
    assert f"Write {key} down." in server.requests[0].body.decode()
    project.stepscope("regrade", DUMMY=key)
    assert project.sql("SELECT first_outcome, outcome FROM attempts") == [("passed", "passed")]
    assert holding(project, b"sk-dummy", "stepscope.db*") == []


def test_a_secret_that_a_stream_cuts_in_two_is_not_stored(project):
    def slowly(request):
        def pieces():
            for words in ("I guess ", "Dummy ", 'h&rse "77" ', "and so on and so forth "):
                chunk = {"choices": [{"index": 0, "delta": {"content": words}}]}
                yield f"data: {json.dumps(chunk)}\n\n".encode()
                time.sleep(0.55)  # Text is passed on twice a second.
            yield from stream_of(openai_chat("."), usage=True)

        return streamed(pieces())

    with ModelServer(slowly) as server:
        project.suite(secrets=DECLARED, models={"m": calc.author(server)}, tasks=[calc.task(project)])
        project.run(SHOP_PASSWORD=PASSWORD)
    pieces = project.sql(
        "SELECT json_extract(data, '$.text') FROM events WHERE type = 'streamed' ORDER BY seq"
    )
    assert "".join(text for (text,) in pieces).startswith("I guess {{password}} and")
    assert holding(project, b"Dummy", "stepscope.db*") == []


def test_resume_takes_the_headers_from_the_suite_file(project, shop):
    def script(request):
        if request.headers.get("x-workspace") != "Dummy-workspace-1" or "x-wrong" in request.headers:
            return error(401, f"not with {request.headers}")
        return follows_goal(request)

    with ModelServer(script) as server:
        tasks = [shop.task("dune", "Dune")]
        headers = {"x-wrong": "Dummy-wrong-1234", "x-team": "Dummy-old-team"}
        project.suite(models={"m": decider(server, headers=headers)}, tasks=tasks)
        project.run()
        assert project.endings()["dune"][0] == "invalid"
        headers = {"x-workspace": "{{workspace}}", "x-team": "Dummy-new-team", "x-short": "zq7"}
        secrets = {"workspace": {"env": "WORKSPACE"}}
        project.suite(secrets=secrets, models={"m": decider(server, headers=headers)}, tasks=tasks)
        project.stepscope("resume", WORKSPACE="Dummy-workspace-1")
    assert project.endings()["dune"] == ("passed", "done")
    assert server.requests[-1].headers["x-team"] == "Dummy-new-team"
    assert holding(project, b"Dummy-", "stepscope.db*") == holding(project, b'"zq7"', "stepscope.db*") == []


def test_a_worker_types_secrets_and_sends_headers(project, shop):
    task = shop.task("login", "Use {{password}}", "/login", expect={"text": ["Hello {{password}}"]})
    headers = {"x-workspace": "{{workspace}}", "x-team": "Dummy-team-1234"}
    with ModelServer(plays("Password", "Enter", text="{{password}}")) as server:
        models = players(server)
        models["m"]["headers"] = headers
        project.suite(secrets=DECLARED | {"workspace": {"env": "WORKSPACE"}}, models=models, tasks=[task])
        project.run("--cluster", "local", "--workers", "1", SHOP_PASSWORD=PASSWORD, WORKSPACE="Dummy-work-1")
    assert project.endings() == {"login": ("passed", "done")}
    assert (headers | {"x-workspace": "Dummy-work-1"}).items() <= server.requests[-1].headers.items()
    assert not any(b"Dummy" in request.body for request in server.requests)
    assert holding(project, b"Dummy", "stepscope.db*") == []
