import asyncio
from contextlib import ExitStack, asynccontextmanager

import anthropic
import httpx
import openai
import pytest
import typesafe_sdk

from stepscope.attempt.context import AttemptContext, AttemptResult, SandboxPolicy
from stepscope.attempt.steering import SteeringCommand
from stepscope.errors import StopAttempt
from stepscope.kinds.agent_host import StepObserver
from stepscope.log import events as ev
from stepscope.log.fold import AttemptView
from stepscope.models.services import Services
from stepscope.runs.plan import plan
from stepscope.suite.load import load
from stepscope.suite.source import Source
from stepscope_adapters.gateway.dialects import provider_of
from stepscope_adapters.gateway.gateway import Gateway
from stepscope_adapters.gateway.upstream import Upstream
from stepscope_adapters.system import http_server
from support.model_server import ModelServer, in_turn


class Wired:
    """A real attempt with its gateway, in which the test is the agent. A call costs 1,000 x 10 + 100 x 20."""

    key = "sk-dummy-5f1c9a7e"

    def __init__(self, server):
        self.server, self.events, self.view = server, [], None

    def emit(self, event):
        self.events.append(event)
        if isinstance(event, ev.AttemptStarted):
            self.view = AttemptView("run", event)
        elif isinstance(event, ev.AttemptEvent):
            self.view.apply(event)

    async def commit(self, event):
        await asyncio.sleep(0)
        self.emit(event)

    def openai(self, **options):
        return self._client(openai.AsyncOpenAI, "OPENAI", options)

    def anthropic(self, **options):
        return self._client(anthropic.AsyncAnthropic, "ANTHROPIC", options)

    def typesafe(self, **options):
        return self._client(typesafe_sdk.AsyncTypeSafeClient, "TYPESAFE", options)

    def http(self, provider="OPENAI"):
        headers = {"authorization": f"Bearer {self.gateway.token}"}
        return httpx.AsyncClient(base_url=self.env[f"{provider}_BASE_URL"], headers=headers, trust_env=False)

    def _client(self, sdk, provider, options):
        given = {"base_url": self.env[f"{provider}_BASE_URL"], "api_key": self.env[f"{provider}_API_KEY"]}
        return sdk(**given | options)

    def steer(self, name):
        self.attempt.steering.deliver(SteeringCommand(name=name))

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.005)

    @property
    def calls(self):
        return [call for step in self.view.steps for call in step.calls]

    @property
    def decisions(self):
        return [(step.decided.operation, step.decided.target) for step in self.view.steps if step.decided]

    @property
    def results(self):
        return [
            (ran.step, ran.command, ran.output.data.decode()) for step in self.view.steps for ran in step.ran
        ]


@pytest.fixture
def wired(tmp_path, monkeypatch):
    """`async with wired(api, *replies, **keys)`. `limits` are the task's, and `upstream` has more options."""
    monkeypatch.setenv("DUMMY", Wired.key)
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
        monkeypatch.delenv(name, raising=False)

    @asynccontextmanager
    async def build(api, *replies, limits=None, upstream=None, fork=None, **keys):
        it = Wired(servers.enter_context(ModelServer(in_turn(*replies))))
        table = {
            "api": api,
            "model": "scripted",
            "api_key_env": "DUMMY",
            "price": {"input": 10, "output": 20},
        }
        table["base_url"] = it.server.url + ("/v1" if api.startswith("openai") else "")
        models = {"real": table | keys, "mine": {"api": "command", "command": "true", "via": "real"}}
        task = {"id": "t", "kind": "coding", "repo": ".", "request": "Go.", "limits": limits or {}}
        suite = load(Source("suite", {"name": "s", "models": models, "tasks": [task]}, tmp_path))
        (planned,) = (entry.model_copy(update={"fork": fork}) for entry in plan(suite))
        services, ready, done = Services(), asyncio.Event(), asyncio.Event()
        it.attempt = AttemptContext(planned, suite.tasks[0], suite, SandboxPolicy(), services, it)

        async def play(attempt):
            config, listener = suite.models["real"], http_server.listen()
            real = Upstream(attempt, provider_of(config), "real", config, **upstream or {})
            it.gateway = Gateway(StepObserver(attempt), [real])
            it.env = it.gateway.variables(listener.getsockname()[1])
            async with it.gateway, it.gateway.serve(listener):
                it.gateway.steps.reserve()
                ready.set()
                await done.wait()
            if trouble := it.gateway.trouble:
                assert isinstance(trouble, StopAttempt), repr(trouble)
                raise trouble
            return AttemptResult.of_claim([])

        running = asyncio.create_task(it.attempt.run(play))
        try:
            await it.until(lambda: ready.is_set() or running.done())
            yield it
        finally:
            done.set()
            await running
            await services.aclose()
        assert it.attempt.fault is None

    with ExitStack() as servers:
        yield build
