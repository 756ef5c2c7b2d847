"""Defaults and short forms. Nothing here sends a request."""

import datetime

import pytest

from stepscope import plugins
from stepscope.errors import BadInput
from stepscope.suite.model_api import config_for


def settle(**table):
    return plugins.load("apis", table["api"]).with_defaults(config_for(table))


def short(name):
    provider, _, model = name.partition("/")
    return settle(**plugins.load("providers", provider)(model))


@pytest.mark.parametrize(
    ("name", "api", "url", "key"),
    [
        ("typesafe/jev-latest", "systemone", "https://api.typesafe.ai", "TYPESAFE_API_KEY"),
        ("openrouter/~typesafe/jev-latest", "systemone", "https://openrouter.ai/api", "OPENROUTER_API_KEY"),
        ("openrouter/cloudflare/clef", "systemone", "https://openrouter.ai/api", "OPENROUTER_API_KEY"),
        ("openrouter/qwen/qwen3-8b", "openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
        ("openai/gpt-6-luna", "openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("openai/gpt-6-luna-decisions", "openai-decisions", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("anthropic/claude-haiku-4-5", "anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
        (
            "gemini/gemini-3.5-flash",
            "openai",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            "GEMINI_API_KEY",
        ),
        ("deepseek/deepseek-flash", "openai", "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
        ("ollama-chat/qwen3:8b", "openai", "http://localhost:11434/v1", None),
        ("ollama/nimble", "systemone", "http://localhost:11434", None),
        (
            "cloudflare/clef",
            "cloudflare",
            "https://api.cloudflare.com/client/v4/accounts/acc/ai",
            "CLOUDFLARE_API_TOKEN",
        ),
    ],
)
def test_short_forms_settle_once_and_for_all(monkeypatch, name, api, url, key):
    monkeypatch.setenv("CLOUDFLARE_ACCOUNT_ID", "acc")
    config = short(name)
    assert (config.api, config.base_url, config.api_key_env) == (api, url, key)

    monkeypatch.delenv("CLOUDFLARE_ACCOUNT_ID")
    for variable in ("TYPESAFE", "OPENAI", "ANTHROPIC", "CLOUDFLARE"):
        monkeypatch.setenv(f"{variable}_BASE_URL", "http://elsewhere.example")
    assert settle(**config.model_dump(mode="json")) == config


@pytest.mark.parametrize("url", ["http://gpu.example", "https://api.typesafe.ai.example"])
def test_an_own_address_gets_no_key_however_often_it_is_settled(url):
    config = settle(api="systemone", model="m", base_url=url)
    assert settle(**config.model_dump()).api_key_env is None


def test_limits_follow_the_address_unless_they_are_given():
    ollama = {"api": "systemone", "model": "m", "base_url": "http://gpu.example:11434"}
    assert (settle(**ollama).max_options, settle(**ollama).text_only) == (26, True)
    assert settle(**ollama, text_only=False).text_only is False
    assert settle(api="systemone", model="m").max_options == 255


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("gpu.example", "http://gpu.example:11434"),
        (":8080", "http://localhost:8080"),
        ("[::1]", "http://[::1]:11434"),
        ("https://gpu.example/", "https://gpu.example"),
    ],
)
def test_ollama_host(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert (short("ollama/nimble").base_url, short("ollama/nimble").max_options) == (url, 26)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"api": "systemone"}, "^model: "),
        ({"api": "cloudflare", "model": "clef"}, "^base_url: .*CLOUDFLARE_ACCOUNT_ID"),
        ({"api": "openai", "model": "m", "params": {"stream": True}}, "^params.stream: "),
        ({"api": "openai", "model": "m", "params": {"day": datetime.date.min}}, "^params: "),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(BadInput, match=message):
        settle(**table)


@pytest.mark.parametrize(
    ("name", "variable", "value"),
    [
        ("openai/m", "OPENAI_BASE_URL", "gpu.example/v1"),
        ("openrouter/m", "OPENROUTER_BASE_URL", "https://me:secret@gpu.example"),
        ("ollama/m", "OLLAMA_HOST", "gpu.example:port"),
        ("ollama/m", "OLLAMA_HOST", "https://me:secret@gpu.example"),
    ],
)
def test_a_bad_address_names_its_variable_and_not_its_value(monkeypatch, name, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(BadInput, match=variable) as bad:
        short(name)
    assert "secret" not in str(bad.value)
