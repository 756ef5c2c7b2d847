"""A command whose calls go through the gateway, in the real engine and sandbox."""

import json
import os
import sqlite3
import threading

import openai
import pytest

from stepscope.attempt.steering import SteeringCommand
from stepscope.errors import BadInput
from stepscope.store.editor import StoreEditor
from stepscope.suite.load import load
from stepscope.suite.source import Source
from stepscope.suite.stored import upgraded
from support.calc import BREAK, HIDDEN_MARK, MEND, RIGHT, author, plays
from support.model_server import ModelServer, error, in_turn, openai_chat
from support.project import processes_with, until

AGENT = """\
    import json, os, subprocess, sys, urllib.request

    messages = [{"role": "user", "content": sys.stdin.read()}]
    while True:
        body = json.dumps({"model": "mine", "tools": [{}], "messages": messages}).encode()
        key = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)
        messages.append(reply := json.load(urllib.request.urlopen(request))["choices"][0]["message"])
        print("heard", reply["content"])
        for call in reply.get("tool_calls") or sys.exit():
            command = json.loads(call["function"]["arguments"])["command"]
            output = subprocess.getoutput(command)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
    """


def models(lab, server, **keys):
    lab.write("agent.py", AGENT)
    mine = {"api": "command", "command": "python agent.py", "via": "real", **keys}
    return {"real": author(server, api_key_env="DUMMY"), "mine": mine}


def ending(view):
    summary = view.summary
    return summary.outcome, summary.reason, summary.steps, summary.cost_usd and round(summary.cost_usd, 9)


def printed(lab, view):
    return "".join(lab.text(part.output) for step in view.steps for part in step.printed)


def test_its_calls_are_its_steps_and_it_gets_no_key_no_network_and_no_hidden_tests(lab):
    def script(request):
        reach = f"python -c \"import urllib.request as u; u.urlopen('{server.url}/direct')\""
        look = f'env; cat /proc/*/environ "$STEPSCOPE_FOLDER"/hidden/*; {reach}'
        turns = {"right": [RIGHT, look], "turns": [RIGHT, "true", "true"], "money": ["true"] * 5}
        return plays(**turns, down=[RIGHT, error(500)])(request)

    with ModelServer(script) as server:
        tables = models(lab, server, pass_env=["SAME"], reads=["."])
        tables["real"]["retry_seconds"] = 0
        tasks = lab.tasks("right", "down") + lab.tasks("turns", limits={"turns": 2})
        lab.suite(models=tables, tasks=tasks + lab.tasks("money", limits={"cost_usd": 0.03}))
        lab.run(SAME=lab.key)
    views = lab.views()
    assert {name: ending(view) for name, view in views.items()} == {
        "right": ("passed", "done", 3, 0.03),
        "down": ("invalid", "unavailable", 1, 0.01),
        "turns": ("passed", "turn_limit", 2, 0.02),
        "money": ("failed", "cost_limit", 3, 0.03),
    }
    assert len(server.requests) == 3 + (1 + 3) + 2 + 3
    assert lab.sql("SELECT DISTINCT model FROM attempts") == [("mine",)]
    right = views["right"]
    assert [step.decided.operation for step in right.steps] == ["bash", "bash", "DONE"]
    assert right.summary.first_claim_passed and "def half" in lab.text(right.steps[-1].diff)
    assert printed(lab, right) == "heard None\nheard None\nheard Done.\n"
    # The server has the results as the agent sent them, before the store has removed anything.
    seen = next(r.json["messages"][-1]["content"] for r in server.requests if b"OPENAI_BASE" in r.body)
    assert "SAME=stepscope-" in seen and "Connection refused" in seen
    assert "PYTHONUNBUFFERED=1" in seen  # Or else its output would show late, and be lost at a limit.
    assert lab.key not in seen and HIDDEN_MARK not in seen
    lab.stepscope("export", "--format", "atif", "-o", "out")
    steps = json.loads((lab.folder / f"out/{right.summary.id}.json").read_text())["steps"]
    assert steps[1]["tool_calls"][0]["arguments"] == {"command": RIGHT}
    assert (steps[-1]["extra"]["printed"], steps[-1]["extra"]["asked_for"]) == ("heard Done.\n", "mine")


def test_a_blocked_claim_starts_it_again_and_a_named_key_goes_through_the_gateway(lab):
    script = in_turn(*(openai_chat("Done.", bash=bash) for bash in (f"{RIGHT}; {BREAK}", None, MEND, None)))
    with ModelServer(script) as server:
        lab.write("agent.py", AGENT)
        named = {"api": "command", "api_key_env": "OPENAI_API_KEY", "price": {"input": 10, "output": 0}}
        tables = {"named": named | {"command": "python agent.py"}, "silent": named | {"command": RIGHT}}
        tables["broken"] = named | {"command": "env; exit 1", "pass_env": ["TYPESAFE_API_KEY"]}
        lab.suite(models=tables, tasks=lab.tasks("half"))
        env = {"OPENAI_API_KEY": lab.key, "OPENAI_BASE_URL": f"{server.url}/v1", "TYPESAFE_API_KEY": "own"}
        lab.run("--setup", "stop-hook", "--max-cost", 100, **env)
    views = lab.views("model")
    assert ending(views["named"]) == ("passed", "done", 4, 0.04)
    assert lab.sql("SELECT step FROM verdicts WHERE hook = 'tests' AND verdict = 'block'") == [(2,)]
    assert views["named"].summary.first_claim_passed is False
    assert ending(views["silent"]) == ("passed", "done", 2, None)
    assert ending(views["broken"])[:2] == ("invalid", "harness_error")
    given = printed(lab, views["broken"])
    assert "OPENAI_BASE_URL=" in given and "TYPESAFE_API_KEY=own" in given
    assert "ANTHROPIC" not in given and "TYPESAFE_BASE_URL" not in given
    sent = {(request.json["model"], request.headers["authorization"]) for request in server.requests}
    assert sent == {("mine", f"Bearer {lab.key}")}


def test_output_and_diff_show_live_and_the_runs_commands_and_limit_reach_it(lab):
    """The program only tells its address and waits. The test makes its calls, with the official SDK."""
    command = f'{RIGHT}; echo "$OPENAI_BASE_URL $OPENAI_API_KEY"; sleep 500'
    with ModelServer(lambda _: openai_chat(bash="ls")) as server:
        lab.suite(models=models(lab, server, command=command, network=True), tasks=lab.tasks("half"))
        engine = lab.start("run", "suite.toml", "--max-cost", 0.02)

        def live(kind):
            return until(lambda: _events(lab, kind))

        live("changed")
        url, token = lab.sql("SELECT data FROM blobs WHERE sha256 = ?", live("printed")[0]["output"])[0][
            0
        ].split()
        client = openai.OpenAI(base_url=url.decode(), api_key=token.decode(), max_retries=0)
        heard = []

        def ask():
            heard.append(client.chat.completions.create(model="mine", messages=[]))

        with StoreEditor(lab.db) as store:
            store.send(store.run().id, SteeringCommand(name="hold"))
            (asking := threading.Thread(target=ask)).start()
            live("held")
            assert heard == []
            store.send(store.run().id, SteeringCommand(name="release"))
        asking.join()
        ask()
        with pytest.raises(openai.APIConnectionError):
            ask()
        engine.wait(60)
    assert ending(lab.views()["half"]) == ("invalid", "interrupted", 2, 0.02)
    assert len(server.requests) == len(heard) == 2


def _events(lab, kind):
    try:
        return [json.loads(data) for (data,) in lab.sql("SELECT data FROM events WHERE type = ?", kind)]
    except sqlite3.OperationalError:  # The store is not there yet.
        return []


def test_a_killed_engine_leaves_the_request_on_record_and_no_process(lab):
    mark = f"mark-{os.urandom(6).hex()}"
    with ModelServer(lambda _: server.closing.wait() and error(500)) as server:
        lab.suite(models=models(lab, server, env={"MARK": mark}), tasks=lab.tasks("half"))
        engine = lab.start("run", "suite.toml")
        until(lambda: server.requests)
        assert processes_with(mark)
        engine.kill()
        until(lambda: not processes_with(mark))
    assert lab.sql("SELECT cost_usd, pending_calls FROM attempts") == [(None, 1)]


def test_an_agent_that_gives_up_while_the_server_is_busy_has_not_failed(lab):
    with ModelServer(lambda _: error(429, headers={"retry-after": "60"})) as server:
        tables = models(lab, server)
        lab.write("agent.py", AGENT.replace("urlopen(request)", "urlopen(request, timeout=2)"))
        lab.suite(models=tables, tasks=lab.tasks("half"))
        lab.run()
    summary = lab.views()["half"].summary
    assert (summary.outcome, summary.reason) == ("invalid", "unavailable")
    assert summary.detail.startswith("it stopped waiting for the model")


def test_an_agent_that_crashes_on_an_endpoint_that_is_not_passed_on_has_not_failed(lab):
    with ModelServer(lambda _: openai_chat("Done.")) as server:
        tables = models(lab, server, command="python agent.py; python files.py")
        lab.write("files.py", AGENT.replace("/chat/completions", "/files"))
        lab.suite(models=tables, tasks=lab.tasks("half"))
        lab.run()
    (view,) = lab.views().values()
    assert ending(view) == ("invalid", "harness_error", 1, 0.01)
    assert "POST /files got HTTP 404" in view.summary.detail


def test_the_doctor_probes_the_model_behind_it(lab):
    with ModelServer(lambda _: openai_chat("Ready")) as server:
        lab.suite(models=models(lab, server), tasks=lab.tasks("half"))
        said = lab.start("doctor", "suite.toml", "--probe").communicate(timeout=120)[0]
    assert "probe real" in said and "probe mine" not in said
    assert [request.path for request in server.requests if request.body] == ["/v1/chat/completions"]


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"via": "reel"}, "models.mine.via: unknown model 'reel'"),
        ({"via": "script"}, "models.mine.via: must name a model whose api is one of openai, "),
        ({"via": "mine"}, "not 'command'"),
        ({"via": "real", "gateway": False}, "models.mine.gateway: cannot be false"),
        ({"gateway": True}, "models.mine.gateway: needs `via`"),
        ({"choose_model": True}, "models.mine.choose_model: has an effect only"),
        ({"via": "real", "price": {"input": 1}}, "models.mine.price: belongs in the table"),
    ],
)
def test_a_table_that_cannot_work_is_refused(lab, keys, complaint):
    tables = {
        "real": {"api": "openai", "model": "any"},
        "mine": {"api": "command", "command": "true", **keys},
    }
    with pytest.raises(BadInput, match=complaint):
        load(Source("suite", {"name": "s", "models": tables, "tasks": lab.tasks("half")}, lab.folder))


@pytest.mark.parametrize("settled", [{}, {"gateway": True}])
def test_a_run_that_began_before_the_gateway_goes_on_without_it(lab, settled):
    table = {"api": "command", "command": "true", "api_key_env": "OPENAI_API_KEY", "usd_per_hour": 1}
    stored = {"name": "s", "models": {"mine": table | settled}, "tasks": lab.tasks("half")}
    assert load(Source("suite", upgraded(stored), lab.folder)).models["mine"].gateway is bool(settled)
