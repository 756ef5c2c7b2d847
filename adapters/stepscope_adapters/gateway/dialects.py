"""The four APIs that the gateway speaks: where each one keeps what was said, called and returned."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, ClassVar

from stepscope.data import Json, to_json
from stepscope.suite.models import ServerConfig
from stepscope_adapters.json_access import amount, dig, listed, parsed, string
from stepscope_adapters.models.anthropic import MAX_TOKENS, Anthropic
from stepscope_adapters.models.chat import given
from stepscope_adapters.models.http_model import HttpModel
from stepscope_adapters.models.openai import OpenAI
from stepscope_adapters.models.openai_responses import OpenAIResponses
from stepscope_adapters.models.systemone import SystemOne


@dataclass(frozen=True)
class ToolUse:
    """A tool use is one call in a reply. Its arguments are JSON, or text where the model sent none."""

    id: str
    name: str
    arguments: Any


@dataclass(frozen=True)
class ToolResult:
    """A result answers the tool use with its id."""

    id: str
    text: str
    failed: bool | None = None
    """None where the API has no word for it."""


@dataclass(frozen=True)
class Said:
    """This is what a model's reply holds."""

    text: str = ""
    uses: list[ToolUse] = field(default_factory=list)
    choices: dict[str, tuple[str, dict[str, float]]] = field(default_factory=dict)
    """The chosen option and the probabilities, by question."""


@dataclass(frozen=True)
class News:
    """This is the end of a request: the model's last reply, and what the agent has added since."""

    after: Said = Said()
    results: list[ToolResult] = field(default_factory=list)
    text: str = ""


class WireFormat:
    """A wire format reads one API's requests and replies. `api` is the built-in route that prices them."""

    name: ClassVar[str]
    api: ClassVar[type[HttpModel]]
    history: ClassVar[str] = "messages"
    """The field that grows from one request to the next."""

    def said(self, reply: Json) -> Said:
        raise NotImplementedError

    def news(self, request: Json) -> News:
        return News()

    def is_prose(self, event: Json) -> bool:
        """Whether an event of a stream is no part of a tool call or of the end, so that none acts on it."""
        return False

    def paid_tools(self, request: Json, reply: Json) -> set[str]:
        """The tools that the provider ran for this reply, and bills apart from its tokens."""
        return set()

    def with_settings(self, request: Json, config: ServerConfig) -> Json:
        """The request with what the upstream's table sets, which wins over the agent's own."""
        return request


class ChatCompletionsFormat(WireFormat):
    """This is OpenAI's Chat Completions API."""

    name, api = "Chat Completions", OpenAI

    def said(self, reply: Json) -> Said:
        return self._said(dig(reply, "choices", 0, "message"))

    def news(self, request: Json) -> News:
        last, since = _since_reply(request)
        results = [
            ToolResult(str(message.get("tool_call_id")), text_of(message))
            for message in since
            if message.get("role") == "tool"
        ]
        return News(self._said(last), results, _from_user(since))

    def is_prose(self, event: Json) -> bool:
        return not event.get("error") and not any(
            dig(choice, "finish_reason") or dig(choice, "delta", "tool_calls")
            for choice in listed(event.get("choices"))
        )

    def paid_tools(self, request: Json, reply: Json) -> set[str]:
        return set() if request.get("web_search_options") is None else {"web_search"}

    def with_settings(self, request: Json, config: ServerConfig) -> Json:
        keys = _keys(config)
        limits: list[str] = [name for name in ("max_tokens", "max_completion_tokens") if name in request]
        ours = given(**{key: keys.get(key) for key in ("temperature", "seed", "reasoning_effort")})
        ours |= given(**dict.fromkeys(limits or ["max_completion_tokens"], keys.get("max_tokens")))
        return _merged(request, ours, {} if config.api == "openai-responses" else config.params)

    def _said(self, message: Any) -> Said:
        uses = [
            _use(dig(call, "id"), dig(call, "function") or dig(call, "custom"))
            for call in listed(dig(message, "tool_calls"))
        ]
        return Said(text_of(message) or string(dig(message, "refusal")) or "", uses)


class ResponsesFormat(WireFormat):
    """This is OpenAI's Responses API."""

    name, api, history = "Responses", OpenAIResponses, "input"
    _PROSE = ("created", "in_progress", "queued", "output_text", "reasoning", "refusal", "content_part")

    def said(self, reply: Json) -> Said:
        return self._said(listed(reply.get("output")))

    def news(self, request: Json) -> News:
        items = [item for item in reversed(listed(request.get("input"))) if isinstance(item, dict)]
        since = list(takewhile(lambda item: not self.is_models(item), items))[::-1]
        last = list(takewhile(self.is_models, items[len(since) :]))[::-1]
        results = [
            ToolResult(str(item.get("call_id")), _result_text(item.get("output")))
            for item in since
            if str(item.get("type")).endswith("_call_output")
        ]
        return News(self._said(last), results, _from_user(since))

    def is_prose(self, event: Json) -> bool:
        if "item" in event:
            return dig(event, "item", "type") in ("message", "reasoning")
        return str(event.get("type")).removeprefix("response.").startswith(self._PROSE)

    def paid_tools(self, request: Json, reply: Json) -> set[str]:
        ran = {str(dig(item, "type")).removesuffix("_call") for item in listed(reply.get("output"))}
        return ran & {"web_search", "file_search", "code_interpreter", "image_generation"}

    def with_settings(self, request: Json, config: ServerConfig) -> Json:
        keys, params = _keys(config), dict(config.params)
        effort = params.pop("reasoning_effort", keys.get("reasoning_effort"))
        most = params.pop("max_completion_tokens", params.pop("max_tokens", keys.get("max_tokens")))
        params.pop("seed", None)
        reasoning = effort and {"effort": effort}
        ours = given(temperature=keys.get("temperature"), max_output_tokens=most, reasoning=reasoning)
        return _merged(request, ours, params)

    def _said(self, items: list[Any]) -> Said:
        texts = (text_of(item) for item in items if dig(item, "role") == "assistant")
        uses = [_use(item["call_id"], item) for item in items if dig(item, "call_id")]
        return Said("\n".join(filter(None, texts)), uses)

    @staticmethod
    def is_models(item: Json) -> bool:
        return item.get("role") == "assistant" or str(item.get("type")).endswith(("_call", "reasoning"))


class MessagesFormat(WireFormat):
    """This is Anthropic's Messages API."""

    name, api = "Messages", Anthropic

    def said(self, reply: Json) -> Said:
        return Said(text_of(reply), [_use(block.get("id"), block) for block in _blocks(reply, "tool_use")])

    def news(self, request: Json) -> News:
        last, since = _since_reply(request)
        results = [
            ToolResult(str(block.get("tool_use_id")), text_of(block), bool(block.get("is_error")))
            for message in since
            for block in _blocks(message, "tool_result")
        ]
        return News(self.said(last), results, _from_user(since))

    def is_prose(self, event: Json) -> bool:
        ends = event.get("type") in ("message_delta", "message_stop", "error")
        return not ends and dig(event, "content_block", "type") != "tool_use"

    def paid_tools(self, request: Json, reply: Json) -> set[str]:
        ran = (str(block.get("name")) for block in _blocks(reply, "server_tool_use"))
        return {name for name in ran if name.endswith(("web_search", "code_execution"))}

    def with_settings(self, request: Json, config: ServerConfig) -> Json:
        keys = _keys(config)
        most, effort = keys.get("max_tokens"), keys.get("reasoning_effort")
        ours = given(
            temperature=keys.get("temperature"),
            max_tokens=None if most == MAX_TOKENS else most,  # That is the route's default, and no setting.
            output_config=effort and {"effort": effort},
        )
        return _merged(request, ours, config.params)


class SystemOneFormat(WireFormat):
    """This is the System One API, whose replies answer questions."""

    name, api, history = "System One", SystemOne, "state"

    def said(self, reply: Json) -> Said:
        answers = reply["answers"] if isinstance(reply.get("answers"), dict) else {}
        choices, others = {}, []
        for name, answer in answers.items():
            if choice := string(dig(answer, "choice")):
                shares = answer["probabilities"] if isinstance(answer.get("probabilities"), dict) else {}
                choices[name] = choice, {option: p for option, p in shares.items() if amount(p) is not None}
            else:
                others.append(f"{name}: {to_json(answer).decode()}")
        return Said("\n".join(others), choices=choices)

    def with_settings(self, request: Json, config: ServerConfig) -> Json:
        return _merged(request, config.params)


CHAT, RESPONSES, MESSAGES, SYSTEM_ONE = (
    ChatCompletionsFormat(),
    ResponsesFormat(),
    MessagesFormat(),
    SystemOneFormat(),
)


@dataclass(frozen=True)
class Provider:
    """A provider's SDK finds its server through one variable, under which it speaks these formats."""

    path: str
    """What its base URL at the gateway ends in. Each has its own, so that no key goes to another's server."""
    formats: tuple[WireFormat, ...]
    apis: tuple[str, ...]
    """The value of `api` for each of them."""

    @property
    def api(self) -> type[HttpModel]:
        return self.formats[0].api


OPENAI = Provider("/openai/v1", (CHAT, RESPONSES), ("openai", "openai-responses"))
ANTHROPIC = Provider("/anthropic", (MESSAGES,), ("anthropic",))
TYPESAFE = Provider("/typesafe", (SYSTEM_ONE,), ("systemone",))
PROVIDERS = (OPENAI, ANTHROPIC, TYPESAFE)


def provider_of(config: ServerConfig) -> Provider:
    return next(provider for provider in PROVIDERS if config.api in provider.apis)


def text_of(message: Any) -> str:
    """Of a message or a tool result, whose content is text or a list of parts."""
    content = dig(message, "content")
    texts = (string(dig(part, "text")) for part in listed(content))
    return string(content) or "\n".join(filter(None, texts))


def _result_text(output: Any) -> str:
    return text_of({"content": output}) or (to_json(output).decode() if output else "")


def _blocks(message: Any, kind: str) -> list[Json]:
    return [block for block in listed(dig(message, "content")) if dig(block, "type") == kind]


def _use(call_id: Any, call: Any) -> ToolUse:
    given = (dig(call, name) for name in ("arguments", "input", "action", "operation"))
    arguments: Any = next((value for value in given if value is not None), {})
    if isinstance(arguments, str) and isinstance(inner := parsed(arguments), dict):
        arguments = inner
    name = string(dig(call, "name")) or str(dig(call, "type")).removesuffix("_call")
    return ToolUse(str(call_id), name, arguments)


def _since_reply(request: Json) -> tuple[Json, list[Json]]:
    """The last message of the model, and those after it."""
    since: list[Json] = []
    for message in reversed(listed(request.get("messages"))):
        if dig(message, "role") == "assistant":
            return message, since[::-1]
        since += [message] if isinstance(message, dict) else []
    return {}, since[::-1]


def _from_user(messages: Iterable[Json]) -> str:
    return "\n".join(filter(None, (text_of(m) for m in messages if m.get("role") == "user")))


def _merged(request: Json, *settings: Json) -> Json:
    """A table adds to the one of the same name. Whether a reply streams stays the agent's choice."""
    merged = dict(request)
    for name, value in (item for each in settings for item in each.items() if item[0] != "stream"):
        both = isinstance(value, dict) and isinstance(merged.get(name), dict)
        merged[name] = merged[name] | value if both else value
    return merged


def _keys(config: ServerConfig) -> Json:
    """This runs for each call, and `dict(config)` is slow."""
    return vars(config) | (config.model_extra or {})
