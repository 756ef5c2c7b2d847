"""A command is started again on its stored replies, in the real engine and sandbox."""

import asyncio
import re

import pytest

import stepscope
from adapters.agents.test_command_via import AGENT
from stepscope.store.reader import StoreReader
from support import calc
from support.calc import BREAK, MEND, RIGHT, WRONG
from support.model_server import ModelServer, in_turn, openai_chat
from support.playwright_agent import agent
from support.project import until
from support.shop import FILLER
from tui.monitor.driving import monitor


def latest(project):
    with StoreReader(project.db) as store:
        return store.view(store.attempts(store.run().id)[0].id)


def story(view):
    return view.summary.outcome, [(step.decided.by, step.cost_usd) for step in view.steps]


def test_the_command_and_python_fork_it_past_a_blocked_claim_with_another_model(project):
    weak = in_turn(*(openai_chat("Done.", bash=bash) for bash in (f"pwd; {BREAK}", None, MEND, WRONG, None)))
    strong = in_turn(*(openai_chat("Done.", bash=bash) for bash in (RIGHT, None, None)))
    with ModelServer(weak) as first, ModelServer(strong) as second:
        project.write("agent.py", AGENT)
        models = {
            "mine": {"api": "command", "command": "python agent.py", "via": "weak", "choose_model": True},
            "weak": calc.author(first, model="mine"),
            "strong": calc.author(second, model="strong"),
            "other": calc.author(second, api="anthropic"),
        }
        project.suite(models=models, tasks=[calc.task(project)])
        project.run("--model", "mine", "--setup", "stop-hook")
        origin = latest(project).summary
        assert origin.outcome == "failed"
        fork = ("fork", origin.id, "--step", 4)
        assert "does not translate" in project.refusal(*fork, "--model", "other")
        assert "its own choices" in project.refusal(*fork, "--choose", "DONE")
        project.stepscope(*fork, "--model", "strong", "--text", "Keep the fraction.")
        forked = latest(project)
        stepscope.fork(forked.summary.id, 5, db=project.db)
    assert story(forked) == ("passed", [("fork", 0)] * 3 + [("model", 0.01)] * 2)
    assert (forked.summary.model, forked.summary.assisted) == ("mine", True)
    assert forked.summary.blocks == origin.blocks > 0
    assert not forked.steps[1].diverged
    assert story(latest(project)) == ("passed", [("fork", 0)] * 4 + [("model", 0.01)])
    assert len(first.requests) == 5
    assert [request.json["model"] for request in second.requests] == ["strong"] * 3
    assert {request.json["messages"][3]["content"] for request in second.requests} == {"Keep the fraction."}


def test_a_fork_whose_agent_ends_early_is_invalid(project):
    with ModelServer(in_turn(openai_chat(bash="true"), openai_chat("Done."))) as server:
        project.write("agent.py", AGENT)
        mine = {"api": "command", "command": "python agent.py", "via": "real"}
        project.suite(models={"mine": mine, "real": calc.author(server)}, tasks=[calc.task(project)])
        project.run()
        project.write("agent.py", "raise SystemExit(1)")
        stepscope.fork(latest(project).summary.id, 2, db=project.db)
    ended = latest(project).summary
    assert (ended.outcome, ended.reason) == ("invalid", "harness_error")
    assert "cannot get to step 2" in ended.detail


async def test_the_monitor_forks_a_browser_agent_whose_site_now_has_another_port(project):
    body = """
        while True:
            asking = {"model": "any", "messages": [{"role": "user", "content": page.url}]}
            headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
            url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
            request = urllib.request.Request(url, json.dumps(asking).encode(), headers)
            reply = json.load(urllib.request.urlopen(request))
            if (address := reply["choices"][0]["message"]["content"]) == "Finished":
                break
            page.goto(address)
    """

    def script(request):
        here, *told = (message["content"] for message in request.json["messages"])
        site, _, name = here.rpartition("/")
        following = {"index.html": "hall.html", "hall.html": "right.html" if told else None}.get(name)
        return openai_chat(f"{site}/{following}" if following else "Finished")

    for name in ("index", "hall", "right"):
        project.write(f"site/{name}.html", f"<h1>The {name} page</h1>{FILLER}")
    task = {"id": "walk", "kind": "browser", "site": "site", "url": "/index.html", "goal": "Go right."}
    with ModelServer(script) as server:
        models = {"mine": agent(project, "mine", body, via="gpt"), "gpt": calc.author(server)}
        project.suite(models=models, tasks=[task | {"expect": {"text": "The right page"}}])
        project.run()
        origin = latest(project).summary
        async with monitor(project.db, run_id=origin.run_id) as user:
            await user.does(("G", "STEP 2"), ("F", "AT STEP 2", "a message to the agent"))
            await user.type("Turn right")
            await user.sees("Which model goes on?")
            await user.does(("enter", "a fork of"))
            # A browser and an agent start meanwhile, which takes longer than a screen may.
            await asyncio.to_thread(until, lambda: latest(project).summary.ended_at, 180)
            await user.sees("a fork of", "PASSED")
        forked = latest(project)
        program = project.folder / "mine.py"
        program.write_text(program.read_text().replace("(address)", "(address.replace('hall', 'right'))"))
        project.stepscope("fork", origin.id, "--step", 2)
    astray = latest(project)
    assert origin.outcome == "failed"
    assert story(forked) == ("passed", [("fork", 0), ("model", 0.01), ("model", 0.01)])
    assert forked.summary.cost_usd == pytest.approx(0.02) and not any(s.diverged for s in forked.steps)
    assert re.fullmatch(r"the page is \S+/right.html, and was \S+/hall.html", astray.steps[1].diverged.detail)
