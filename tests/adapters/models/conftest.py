import os
import time
from contextlib import ExitStack, contextmanager

import pytest

from stepscope import plugins
from stepscope.models.base import ModelContext, Question
from stepscope.models.services import Services
from stepscope.suite.model_api import config_for
from support.model_server import ModelServer, in_turn

PROVIDERS = (
    "TYPESAFE_",
    "OPENAI_",
    "OPENROUTER_",
    "ANTHROPIC_",
    "CLOUDFLARE_",
    "OLLAMA_",
    "GEMINI_",
    "DEEPSEEK_",
)


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    for name in [name for name in os.environ if name.startswith(PROVIDERS)]:
        monkeypatch.delenv(name)


class Bench:
    """One model on its own scripted server, with all that its context was told."""

    def __init__(self, server, table, services):
        self.server = server
        self.requests = server.requests
        self.calls = []
        self.aside_seconds = 0
        api_type = plugins.load("apis", table["api"])
        config = api_type.with_defaults(config_for(table))
        assert config.base_url.startswith("http://127.0.0.1:")
        self.model = api_type(
            ModelContext("subject", config, None, services, self.calls.append, self._paused)
        )

    @contextmanager
    def _paused(self):
        started = time.monotonic()
        try:
            yield
        finally:
            self.aside_seconds += time.monotonic() - started

    async def decide(self):
        question = Question({"goal": "Buy basil"}, {"a": "Add basil", "b": "Open help"})
        return await self.model.decide({"page": "Seed shop"}, {"next": question})


@pytest.fixture
async def bench(monkeypatch):
    """`bench(api, *replies, **keys)`. With `short="provider/name"`, the address comes from `variable`."""
    servers, services = ExitStack(), []

    def build(api, *replies, short=None, variable=None, path="", **keys):
        server = servers.enter_context(ModelServer(in_turn(*replies)))
        table = {"api": api, "model": "scripted", "base_url": server.url + path}
        if short:
            monkeypatch.setenv(variable, server.url + path)
            provider, _, name = short.partition("/")
            table = plugins.load("providers", provider)(name)
            assert table["api"] == api
        services.append(Services())
        return Bench(server, table | keys, services[-1])

    with servers:
        yield build
        for each in services:
            await each.aclose()
