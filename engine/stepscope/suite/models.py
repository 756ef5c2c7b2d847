"""A `[models.NAME]` table."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator, model_validator

from stepscope import plugins
from stepscope.errors import BadInput
from stepscope.masking import credentials
from stepscope.suite.secrets import Secrets
from stepscope.suite.section import Amount, Count, File, Folder, Positive, Section, Text, beside_suite, wrong

_OWN_HEADERS = ("content-length", "transfer-encoding", "connection", "accept-encoding")


class Price(Section):
    """USD per million tokens."""

    input: Amount
    output: Amount = 0
    cache_read: Amount | None = None
    cache_write: Amount | None = None
    output_unknown: bool = Field(default=False, exclude_if=lambda unknown: not unknown)
    """Set for a chat model whose table leaves `output` out."""


class Escalation(Section):
    to: Text
    below: Amount = Field(le=1)


class ModelConfig(Section):
    api: str
    model: Text | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    headers: dict[str, str] | None = None
    """Sent with every request. Their values are secret, as a key is."""
    price: Price | None = None
    usd_per_hour: Amount | None = None
    text_helper: str | None = None
    escalate: Escalation | None = None
    takeover: str | None = None
    head: File | None = None
    """For `local`: what `stepscope fit` wrote."""

    max_options: Count | None = Field(default=None, ge=2)
    max_bytes: Count | None = None
    text_only: bool | None = None
    overflow: Literal["rounds", "refuse"] = "rounds"

    max_tokens: Count | None = None
    temperature: Amount | None = None
    seed: int | None = None
    reasoning_effort: Text | None = None
    params: dict[str, Any] = Field(default_factory=dict)

    concurrency: Count | None = None
    requests_per_minute: Positive | None = None
    timeout_seconds: Positive | None = None
    retry_seconds: Amount | None = None

    command: Text | None = None
    folder: Folder | None = None
    """Where the files that `command` names are. The default is the suite's folder."""
    reads: list[Path] | None = None
    env: dict[str, str] | None = None
    pass_env: list[str] | None = None
    stall_seconds: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_the_suite(cls, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, dict) and "command" in data and info.context:
            return {"folder": ".", **data}
        return data

    @field_validator("reads")
    @classmethod
    def _present(cls, paths: list[Path] | None, info: ValidationInfo) -> list[Path] | None:
        suite = Path(info.context["folder"] if info.context else "")
        return paths and [beside_suite(p, info, folder=(suite / p.expanduser()).is_dir()) for p in paths]

    @field_validator("api")
    @classmethod
    def _installed(cls, api: str) -> str:
        if api not in plugins.installed("apis"):
            raise ValueError(plugins.unknown("api", api, plugins.installed("apis")))
        return api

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

    def with_secrets(self, secrets: Secrets) -> "ModelConfig":
        """With the placeholders in its headers and its address filled in. Raises `BadInput`."""
        if not secrets:
            return self
        for name in secrets.named_in(" ".join((self.headers or {}).values())):
            if not ((value := secrets.value(name)).isascii() and value.isprintable()):
                raise BadInput(f"secrets.{name}: holds characters that no header can; copy it again")
        changes = {"headers": secrets.filled(self.headers), "base_url": secrets.in_url(self.base_url or "")}
        return self.model_copy(update={key: value for key, value in changes.items() if value})

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        # The value is not quoted: it may be the key itself, pasted here by mistake.
        if name is not None and not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise ValueError("must be the name of an environment variable, not the key itself")
        return name
