"""Each API takes the keys that have an effect on it, and no others."""

from pathlib import Path

import pytest

from stepscope import BadInput, ChatModel, DecisionModel, ModelConfig
from stepscope.suite.load import load, model_in
from stepscope.suite.schema import Suite
from stepscope.suite.source import Source
from stepscope.suite.stored import upgraded, without_ignored_keys

TASK = {"id": "t", "kind": "browser", "url": "http://localhost/", "goal": "none"}
REQUIRED = {"command": {"command": "true"}} | {
    api: {"model": "m"} for api in ("systemone", "openai", "openai-responses", "anthropic")
}


def source(**models):
    return Source("suite.toml", {"name": "s", "models": models, "tasks": [TASK]}, Path.cwd())


IGNORED = [
    *(("systemone", key, 1) for key in ("temperature", "seed", "max_tokens", "stall_seconds")),
    ("systemone", "command", "true"),
    ("openai", "text_only", True),
    ("openai", "head", "head.json"),
    ("openai-responses", "seed", 1),
    ("anthropic", "seed", 1),
    ("local", "base_url", "http://localhost"),
    ("local", "price", {"input": 1}),
    ("script", "usd_per_hour", 1),
    ("majority", "text_helper", "local"),
    ("command", "headers", {"a": "b"}),
    ("command", "max_options", 5),
    ("command", "requests_per_minute", 1),
    ("claude-code", "temperature", 0),
    ("claude-code", "max_bytes", 100),
]


@pytest.mark.parametrize(("api", "key", "value"), IGNORED)
def test_a_key_that_would_be_ignored_is_refused_but_dropped_for_a_run_that_has_begun(api, key, value):
    table = {"api": api, **REQUIRED.get(api, {})}
    with pytest.raises(BadInput, match=f"^suite.toml: models.m.{key}: unknown key '{key}' for api '{api}', "):
        load(source(m=table | {key: value}))
    assert without_ignored_keys(table | {key: value}) == table
    assert model_in(source(m=table | {key: value}), "m") == model_in(source(m=table), "m")


def test_a_command_without_the_gateway_takes_no_price():
    table = {"api": "command", **REQUIRED["command"], "usd_per_hour": 1}
    with pytest.raises(BadInput, match="usd_per_hour: belongs in the table of the model that `via` names"):
        load(source(m=table))
    assert upgraded({"models": {"m": table}})["models"]["m"]["usd_per_hour"] is None


def test_a_misspelt_key_is_refused_also_for_a_run_that_has_begun():
    with pytest.raises(BadInput, match=r"models\.m: tempreature: .* did you mean 'temperature'"):
        model_in(source(m={"api": "openai", "model": "m", "tempreature": 1}), "m")


def test_every_api_is_stored_with_keys_that_it_takes_again():
    tables = {api: {"api": api, **REQUIRED.get(api, {})} for api, _, _ in IGNORED}
    given = source(**tables)
    given.data["protocol"] = "reference"
    suite = load(given)
    assert Suite.model_validate_json(suite.model_dump_json(exclude_none=True)).models == suite.models
    assert suite.models["systemone"].overflow == "refuse"


class Config(ModelConfig):
    depth: int = 1


class Configured(DecisionModel):
    config_type = Config

    def choose(self, state, questions): ...


class Mute(ChatModel): ...


class Demanding(Configured):
    def __init__(self, size): ...


class Talking(ChatModel):
    def chat(self, messages, tools): ...


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"api": dict}, "api: .* must be a subclass of stepscope.DecisionModel or stepscope.ChatModel"),
        ({"api": "math:pi"}, "api: math:pi must be a subclass"),
        ({"api": 3}, "api: must be text"),
        ({"model": "m"}, "api: is required"),
        ({"api": Mute}, "api: .* must have a method chat"),
        ({"api": Demanding}, "api: .* must have an __init__ that needs no arguments"),
        ({"api": lambda state: None}, r"api: .* must take \(state, questions\)"),
        ({"api": lambda state, questions: None, "params": {"a": 1}}, "params: unknown key"),
        ({"api": Configured, "temperature": 0}, "temperature: unknown key"),
        ({"api": Configured, "depth": "deep"}, "depth: must be a valid integer"),
        ({"api": Configured, "params": {"net": [object()]}}, "params.net: cannot be stored as JSON"),
        ({"api": Talking, "max_options": 5}, "max_options: unknown key"),
    ],
)
def test_a_plug_in_that_could_not_work_is_refused(table, cause):
    with pytest.raises(BadInput, match=f"^suite.toml: models.m.{cause}"):
        load(source(m=table))


def test_an_instance_stands_for_one_table():
    instance = Demanding(3)
    assert load(source(m=instance)).run.models == ["m"]
    with pytest.raises(BadInput, match=r"models\.b\.api: is the same instance as in models\.a"):
        load(source(a={"api": instance, "depth": 1}, b={"api": instance, "depth": 2}))
