"""Checks a model's key and endpoint by asking for the list of models, which no provider charges for."""

import asyncio
import os
from contextlib import aclosing, nullcontext

import httpx

from stepscope import plugins
from stepscope.errors import BadInput
from stepscope.models.base import ModelContext
from stepscope.models.services import Services
from stepscope.suite.api_keys import key_in
from stepscope.suite.load import api_of
from stepscope.suite.model_api import config_for
from stepscope.suite.models import ModelConfig, ServerConfig
from stepscope.suite.secrets import Secrets
from stepscope_adapters.json_access import dig, parsed, string
from stepscope_adapters.models.anthropic import Anthropic
from stepscope_adapters.models.cloudflare import Cloudflare
from stepscope_adapters.models.http_client import NO_REPLY, HttpClient, in_words
from stepscope_adapters.models.http_model import HttpModel, with_path
from stepscope_adapters.models.http_request import MAX_REPLY
from stepscope_tui.cli.doctor.finding import Doubt

SECONDS = 10

KEYS = {
    "TYPESAFE_API_KEY": "typesafe",
    "OPENAI_API_KEY": "openai",
    "ANTHROPIC_API_KEY": "anthropic",
    "OPENROUTER_API_KEY": "openrouter",
    "CLOUDFLARE_API_TOKEN": "cloudflare",
    "GEMINI_API_KEY": "gemini",
    "DEEPSEEK_API_KEY": "deepseek",
}
"""The provider that each variable is the key of."""


def is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())


def of_key(variable: str, *, offline: bool) -> str:
    config = config_for(plugins.load("providers", KEYS[variable])("any"))
    return of_model(api_of(config).with_defaults(config).model_copy(update={"model": None}), offline=offline)


def of_model(config: ModelConfig, secrets: Secrets | None = None, *, offline: bool) -> str:
    config = config.with_secrets(secrets) if secrets else config
    api, key = api_of(config), key_in(config.api_key_env)
    said = [f"{config.api_key_env} is set"] if key else []
    if not issubclass(api, HttpModel):
        said.append(api.prepare(config))
    if config.api == "claude-code":  # its requests go to Anthropic's API, and its model may be an alias
        api, config = Anthropic, config.model_copy(update={"model": None})
    if issubclass(api, HttpModel):
        model = api(ModelContext("doctor", config, None, Services(), lambda _: None, nullcontext))
        said.append(f"{model.context.config.address} was not contacted" if offline else _endpoint(model, key))
    return "; ".join(said)


def _endpoint(model: HttpModel, key: str) -> str:
    config = model.context.config
    url, variable = config.address, config.api_key_env
    try:
        status, body = asyncio.run(_get(config, _listing(model), model.headers(key)))
    except NO_REPLY as error:
        cause = f"none in {SECONDS} s" if isinstance(error, TimeoutError) else in_words(error)
        raise BadInput(
            f"{url} gives no answer ({cause}); start the server, or check the address and the connection"
        ) from None
    # No reply is quoted: a server may repeat a part of the key that it refuses.
    bad_key = status == 400 and b"api key" in body.lower()  # this is how Gemini refuses a key
    if bad_key or status == 401 or (status == 403 and not _lacks_scope(body)):
        if variable:
            raise BadInput(f"{url} refused the key in {variable} (HTTP {status}); export a valid one")
        raise BadInput(f"{url} wants a key (HTTP {status}); name its variable in api_key_env")
    if 300 <= status < 400:
        raise BadInput(f"{url} redirects to another address; put that one in base_url")
    if status == 402:
        raise BadInput(f"{url} says that the account has no credit (HTTP 402); add some")
    if status == 429 or (status >= 500 and status != 501):
        raise Doubt(f"{url} is in trouble or busy (HTTP {status}); try again later")
    if status >= 400:
        raise Doubt(f"{url} answers, but lists no models (HTTP {status}); if a run fails, check base_url")
    names = set() if isinstance(model, Cloudflare) else _names(body)
    if config.model and names and not {config.model, f"{config.model}:latest"} & names:
        raise Doubt(
            f"{url} answers, but does not list {config.model!r}; unless that is an alias, check model"
        )
    return f"{url} answers"


def _listing(model: HttpModel) -> str:
    if isinstance(model, Cloudflare):
        return f"{model.context.config.base_url}/models/search"
    return with_path(
        model.context.config.base_url, "/v1/models" if model.path.startswith("/v1/") else "/models"
    )


async def _get(config: ServerConfig, url: str, headers: dict[str, str]) -> tuple[int, bytes]:
    body = bytearray()
    async with (
        aclosing(HttpClient(config.base_url or "", httpx.create_ssl_context())) as client,
        asyncio.timeout(SECONDS),
        client.stream(
            "GET", url, headers=config.sent_headers({"user-agent": "stepscope"} | headers)
        ) as response,
    ):
        async for piece in response.content.iter_any():
            body += piece
            if len(body) > MAX_REPLY:
                break
    return response.status, bytes(body)


def _lacks_scope(body: bytes) -> bool:
    """A restricted key may call a model without being allowed to list them."""
    return b"scope" in body.lower()


def _names(body: bytes) -> set[str]:
    reply = parsed(body)
    listed = dig(reply, "data") or dig(reply, "models")
    entries = listed if isinstance(listed, list) else []
    names = {name for entry in entries if (name := string(dig(entry, "id")) or string(dig(entry, "name")))}
    return names | {name.removeprefix("models/") for name in names}  # Gemini lists them with this prefix
