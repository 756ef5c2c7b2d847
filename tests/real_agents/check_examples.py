"""The suites of examples/agents with the real frameworks, which `make check-agents` installs.

Only the model is scripted. The stores and the video stay in build/agents.
"""

import json
import re
import shutil
import subprocess
import threading
import time
from pathlib import Path

import pytest
import tomlkit

from stepscope.attempt.steering import SteeringCommand
from stepscope.store.editor import StoreEditor
from stepscope.store.reader import StoreReader
from support.model_server import ModelServer, openai_chat, openai_response
from support.project import Project, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

CHECKOUT = Path(__file__).parents[2]
HOME = CHECKOUT / "build/agents"
AGENTS = ["mini-swe-agent", "pydantic-ai", "openai-agents", "browser-use", "playwright"]
PRICE = {"input": 2, "output": 10}
MESSAGE = "Mind the gangway."
COMMANDS = ["cat fares.py", "sed -i 's/return 800/return 400 if age < 12 else 800/' fares.py"]
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
LINKS = ["Bicycle fares", "Fares"]


def code(request):
    """mini-swe-agent ends with a command, and the others with words."""
    if "input" in request.json:
        turn = sum(item.get("type") == "function_call_output" for item in request.json["input"])
        return openai_response(bash=COMMANDS[turn]) if turn < 2 else openai_response("Done.")
    turn = sum(message["role"] == "tool" for message in request.json["messages"])
    commands = [*COMMANDS, SUBMIT if SUBMIT.encode() in request.body else None]
    return openai_chat("Done." if turn == 2 else "Next.", bash=commands[turn])


def page_in(request):
    content = next(each for each in request.json["messages"][::-1] if each["content"] != MESSAGE)["content"]
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def browser_use(request):
    page, action = (
        page_in(request).rpartition("<browser_state>")[2],
        {"done": {"text": "2.50", "success": True}},
    )
    if "A bicycle costs" not in page:
        links = {label: int(index) for index, label in re.findall(r"\[(\d+)\]<a[^>]*>\s*([\w ]+)", page)}
        action = {"click": {"index": next(links[label] for label in LINKS if label in links)}}
    thoughts = dict.fromkeys(("thinking", "evaluation_previous_goal", "memory", "next_goal"), "Go on.")
    return openai_chat(json.dumps(thoughts | {"action": [action]}))


def playwright(request):
    name = next((label for label in LINKS if f'link "{label}"' in page_in(request)), None)
    move = {"action": "click", "role": "link", "name": name} if name else {"action": "done", "text": "2.50"}
    return openai_chat(json.dumps(move))


class Example(Project):
    """One example suite, with `gpt` pointed at a server that bills each request by its size."""

    def __init__(self, name, store):
        super().__init__(HOME)
        self.name, self.db, self.bill = name, HOME / f"stores/{store}.db", []
        self.env["STEPSCOPE_DB"] = str(self.db)
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.server = ModelServer(self._answer)

    def _answer(self, request):
        self.may_answer.wait()
        reply = {"browser-use": browser_use, "playwright": playwright}.get(self.name, code)(request)
        sent = "input_tokens" if "input_tokens" in reply["usage"] else "prompt_tokens"
        tokens = len(request.body) // 4
        reply["usage"] |= {sent: tokens, "total_tokens": tokens + 100}
        self.bill.append((tokens * PRICE["input"] + 100 * PRICE["output"]) / 1e6)
        return reply

    def play(self, *flags):
        suite = tomlkit.parse((CHECKOUT / f"examples/agents/{self.name}.toml").read_text())
        suite["models"]["gpt"].update(base_url=f"{self.server.url}/v1", price=PRICE)
        self.write(f"{self.name}.toml", tomlkit.dumps(suite))
        return self.start("run", f"{self.name}.toml", *flags)

    def send(self, command):
        with StoreEditor(self.db) as store:
            store.send(store.run().id, SteeringCommand(name=command))

    def views(self):
        with StoreReader(self.db) as store:
            return {each.model: store.view(each.id) for each in store.attempts(store.run().id)}

    def billed(self, outcome, reason):
        """The attempt, once its ending, its paid steps and its cost agree with the server."""
        view = self.views()[self.name]
        summary = view.summary
        assert (summary.outcome, summary.reason) == (outcome, reason), summary.detail
        assert sum(bool(step.cost_usd) for step in view.steps) == len(self.server.requests)
        assert summary.cost_usd == pytest.approx(sum(self.bill))
        print(
            f"\n{self.name}: {reason}, {summary.steps} steps, {len(self.bill)} calls, ${sum(self.bill):.6f}"
        )
        self.server.requests.clear()
        self.bill.clear()
        return view


@pytest.fixture(scope="module", autouse=True)
def examples():
    shutil.copytree(
        CHECKOUT / "examples/agents",
        HOME,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("venvs", "*.db*"),
    )
    shutil.rmtree(HOME / "stores", ignore_errors=True)
    (HOME / "stores").mkdir()


@pytest.mark.parametrize("name", AGENTS)
def test_it_is_held_billed_and_forked(name):
    with Example(name, name) as it, it.server:
        it.may_answer.clear()
        engine = it.play()
        until(lambda: it.server.requests or engine.poll() is not None, 300)
        assert it.server.requests, it.finish(engine).stdout
        it.send("hold")
        time.sleep(2)  # The engine looks for commands several times a second.
        it.may_answer.set()
        until(lambda: it.views()[name].summary.held)
        time.sleep(3)  # An agent that had its reply would act and ask again within this time.
        (step,) = it.views()[name].steps
        assert len(it.server.requests) == 1 and not (step.ran or step.interacted)
        it.send("release")
        it.finish(engine)
        origin = it.billed("passed", "done")
        assert origin.summary.steps == 3 and origin.summary.actions >= 2

        it.stepscope("fork", origin.summary.id, "--step", 3, "--text", MESSAGE)
        (live,) = it.server.requests
        assert MESSAGE.encode() in live.body
        fork = it.billed("passed", "done")
        assert [step.decided.by for step in fork.steps] == ["fork", "fork", "model"]
        print(*(f"  step {step.n}: {step.diverged.detail}" for step in fork.steps if step.diverged), sep="\n")


@pytest.mark.parametrize("name", AGENTS)
def test_a_money_limit_stops_it(name):
    """One call costs more than the limit."""
    with Example(name, f"{name}-limit") as it, it.server:
        it.finish(it.play("--max-cost", 0.001, "--no-controls"))
        assert it.billed("invalid", "interrupted").summary.steps == 1
        assert it.sql("SELECT status FROM runs") == [("cost_limit",)]


def test_mini_swe_agent_and_the_built_in_agent_stand_in_one_report_under_one_limit():
    with Example("mini-swe-agent", "side-by-side") as it, it.server:
        print(it.finish(it.play("--model", it.name, "--model", "gpt", "--max-cost", 1)).stdout)
        summaries = [view.summary for view in it.views().values()]
        assert {(each.model, each.outcome, each.steps) for each in summaries} == {
            ("mini-swe-agent", "passed", 3),
            ("gpt", "passed", 3),
        }
        assert sum(each.cost_usd for each in summaries) == pytest.approx(sum(it.bill))
        assert all(name in it.stepscope("report").stdout for name in ("mini-swe-agent", "gpt"))


def test_a_video_shows_browser_use_beside_local():
    video = HOME / "browser-use-beside-local.mp4"
    with Example("browser-use", "video") as it, it.server:
        it.finish(it.play("--model", it.name, "--model", "local", "--film"), seconds=400)
        views = it.views()
        assert views["browser-use"].summary.outcome == "passed" and views["local"].summary.actions
        assert all(view.frames for view in views.values())
        it.stepscope("record", *(view.summary.id for view in views.values()), "-o", video)
    probe = ["ffprobe", "-v", "error", "-show_entries", "format=duration", "-of", "csv=p=0", video]
    longest = max(view.summary.seconds for view in views.values())
    assert float(subprocess.check_output(probe)) == pytest.approx(longest + 1, abs=0.1)
