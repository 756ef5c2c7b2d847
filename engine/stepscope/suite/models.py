"""This module defines the keys that the `[models.NAME]` tables of several APIs share."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator
from pydantic_core import to_jsonable_python

from stepscope.errors import BadInput
from stepscope.masking import credentials
from stepscope.suite.secrets import Secrets
from stepscope.suite.section import Amount, Count, Positive, Section, Text, plugin_of, wrong

_OWN_HEADERS = ("content-length", "transfer-encoding", "connection", "accept-encoding")


class Price(Section):
    """The `price` key gives USD per million tokens."""

    input: Amount
    output: Amount = 0
    cache_read: Amount | None = None
    cache_write: Amount | None = None
    output_unknown: bool = Field(default=False, exclude_if=lambda unknown: not unknown)
    """Set for a chat model whose table leaves `output` out."""


class Escalation(Section):
    """The `escalate` key says which model decides in this one's place, and below what probability."""

    to: Text
    below: Amount = Field(le=1)


class ModelConfig(Section):
    """This is a `[models]` table, with the keys that the engine acts on. A subclass adds an API's own."""

    api: Annotated[str, plugin_of("apis")]
    model: Text | None = None
    api_key_env: str | None = None
    params: dict[str, Any] = Field(default_factory=dict, exclude_if=lambda params: not params)
    price: Price | None = None
    usd_per_hour: Amount | None = None
    concurrency: Count | None = None

    text_helper: str | None = None
    escalate: Escalation | None = None
    takeover: str | None = None
    max_options: Count | None = Field(default=None, ge=2)
    max_bytes: Count | None = None
    overflow: Literal["rounds", "refuse"] = Field(default="rounds", exclude_if=lambda how: how == "rounds")

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        # The value is not quoted: it may be the key itself, pasted here by mistake.
        if name is not None and not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise ValueError("must be the name of an environment variable, not the key itself")
        return name

    @field_validator("params")
    @classmethod
    def _can_be_stored(cls, params: dict[str, Any]) -> dict[str, Any]:
        for key, value in params.items():
            try:
                to_jsonable_python(value)
            except ValueError:
                cause = "cannot be stored as JSON; to give a model an object, pass an instance that holds it"
                raise wrong(key, cause) from None
        return params

    @property
    def is_priced(self) -> bool:
        """Whether the table gives a whole price."""
        return self.usd_per_hour is not None or (self.price is not None and not self.price.output_unknown)

    @property
    def sees(self) -> bool:
        """Whether the model is sent a browser step's screenshot."""
        return False

    @property
    def passed_variables(self) -> list[str]:
        """The user's variables, beside `api_key_env`, that the model is given. They may hold keys."""
        return []

    @property
    def upstream(self) -> str | None:
        """The `[models]` entry that an outside agent's calls are passed on to."""
        return None

    def files(self) -> list[Path]:
        """The files and folders that the table names, which a cluster's workers are sent."""
        return []

    def with_files_at(self, moved: Callable[[Path], Path]) -> Self:
        """The table for a worker, on which each of its `files` is at `moved(path)`."""
        return self

    def with_secrets(self, secrets: Secrets) -> Self:
        """The table with its placeholders filled in. Raises `BadInput`."""
        return self


class ServerConfig(ModelConfig):
    """This is the table of a model that is reached over HTTP."""

    base_url: str | None = None
    headers: dict[str, str] | None = None
    """Sent with every request. Their values are secret, as a key is."""
    requests_per_minute: Positive | None = None
    timeout_seconds: Positive | None = None
    retry_seconds: Amount | None = None

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must be an http:// or https:// address")
        if parts.username or parts.password:
            raise ValueError("holds a login, which would be stored; name a variable in api_key_env instead")
        return url.rstrip("/")

    @field_validator("headers")
    @classmethod
    def _fit_to_send(cls, headers: dict[str, str] | None) -> dict[str, str] | None:
        for name, value in (headers or {}).items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                raise ValueError("a header's name must be made of letters, digits and -")
            if name.lower() in _OWN_HEADERS:
                raise wrong(name, "is set by stepscope and cannot be replaced")
            if not (value.strip() and value.isascii() and value.isprintable()):
                raise wrong(name, "must be one line of ASCII text")
        return headers

    @property
    def address(self) -> str:
        """The `base_url` to name in a message: without its query, which may hold a key."""
        return (self.base_url or "").partition("?")[0]

    @property
    def hidden(self) -> list[str]:
        """The credentials in its table, which a server's complaint may quote. The longest come first."""
        found = credentials.in_suite({"url": self.base_url, "params": self.params, "headers": self.headers})
        return sorted((value for value in found if len(value) >= 8), key=len, reverse=True)

    def sent_headers(self, usual: Mapping[str, str]) -> dict[str, str]:
        """The `usual` headers of a request, with the model's own added or in their place."""
        both = (*usual.items(), *(self.headers or {}).items())
        return {name.lower(): value.strip() for name, value in both}

    def with_secrets(self, secrets: Secrets) -> Self:
        """With the placeholders in its headers and its address filled in. Raises `BadInput`."""
        if not secrets:
            return self
        for name in secrets.named_in(" ".join((self.headers or {}).values())):
            if not ((value := secrets.value(name)).isascii() and value.isprintable()):
                raise BadInput(f"secrets.{name}: holds characters that no header can; copy it again")
        changes = {"headers": secrets.filled(self.headers), "base_url": secrets.in_url(self.base_url or "")}
        return self.model_copy(update={key: value for key, value in changes.items() if value})


def headers_of(config: ModelConfig) -> dict[str, str]:
    return (config.headers or {}) if isinstance(config, ServerConfig) else {}
