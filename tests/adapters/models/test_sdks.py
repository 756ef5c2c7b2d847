"""Our clients and our test servers could share a misreading, so the vendors' own SDKs check both."""

from functools import cache

import anthropic
import httpx2
import openai
import pytest
from anthropic.types import ErrorResponse, message_create_params
from openai.types import ErrorObject, decision_create_params
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params
from pydantic import TypeAdapter
from pydantic_core import SchemaValidator

from stepscope.models.base import Message, ToolCall
from support import messages_server
from support.chatting import SAYS, conversation, every_api, thinks, two_turns, with_logprobs
from support.model_server import (
    ModelServer,
    anthropic_message,
    chose,
    error,
    openai_chat,
    openai_decision,
    openai_response,
)

pytestmark = pytest.mark.slow

ASK = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
REQUEST_TYPES = {
    "openai": completion_create_params.CompletionCreateParamsStreaming,
    "openai-responses": response_create_params.ResponseCreateParamsStreaming,
    "openai-decisions": decision_create_params.DecisionCreateParams,
    "anthropic": message_create_params.MessageCreateParamsStreaming,
}


def client(sdk, server):
    """By default the SDKs take a reply without checking it."""
    return (sdk.OpenAI if sdk is openai else sdk.Anthropic)(
        base_url=server.url,
        api_key="dummy",
        max_retries=0,
        http_client=httpx2.Client(trust_env=False),
        _strict_response_validation=True,
    )


def holds(whole, part):
    """Whether `whole` has all that `part` says. The SDKs add fields of their own."""
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(holds(whole.get(key), value) for key, value in part.items())
    if isinstance(part, list):
        return isinstance(whole, list) and len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize(
    "reply",
    [
        openai_chat("Done."),
        thinks("openai", "Look first.", "Looking.", bash="ls"),
        openai_chat(refusal="No."),
        with_logprobs('{"next":"', {"a": 0.7, "b": 0.2}, '"}'),
    ],
)
def test_the_sdk_reads_chat_completions(reply):
    with ModelServer(lambda _: reply) as server, client(openai, server) as sdk:
        assert sdk.chat.completions.create(**ASK).to_dict() == reply
        with sdk.chat.completions.stream(**ASK, stream_options={"include_usage": True}) as stream:
            assert holds(stream.get_final_completion().to_dict(), reply)


@pytest.mark.parametrize("why", ["length", "content_filter"])
def test_the_sdk_reads_an_unfinished_chat_completion(why):
    reply = openai_chat("I", finish_reason=why)
    with ModelServer(lambda _: reply) as server, client(openai, server) as sdk:
        assert sdk.chat.completions.create(**ASK).to_dict() == reply
        assert list(sdk.chat.completions.create(**ASK, stream=True))[-1].choices[0].finish_reason == why


@pytest.mark.parametrize(
    "reply",
    [
        openai_response("Done."),
        openai_response("Looking.", thinking="Look first.", bash="ls"),
        openai_response(refusal="No."),
        openai_response(thinking="Hm", incomplete="max_output_tokens"),
        openai_response(status="failed", error={"code": "server_error", "message": "Try again"}),
        with_logprobs('{"next":"', {"a": 0.7, "b": 0.2}, '"}', api="openai-responses"),
    ],
)
def test_the_sdk_reads_responses(reply):
    with ModelServer(lambda _: reply) as server, client(openai, server) as sdk:
        assert sdk.responses.create(model="m", input="Hello").to_dict() == reply
        with sdk.responses.stream(model="m", input="Hello") as stream:
            assert holds(list(stream)[-1].response.to_dict(), reply)


@pytest.mark.parametrize(
    "reply",
    [
        anthropic_message("Done."),
        anthropic_message("Looking.", thinking="Look first.", bash="ls"),
        anthropic_message(thinking="Hm", stop_reason="max_tokens"),
        anthropic_message("I", stop_reason="model_context_window_exceeded"),
        anthropic_message(stop_reason="refusal"),
    ],
)
def test_the_sdk_reads_messages(reply):
    with ModelServer(lambda _: reply) as server, client(anthropic, server) as sdk:
        assert sdk.messages.create(**ASK, max_tokens=9).to_dict() == reply
        with sdk.messages.stream(**ASK, max_tokens=9) as stream:
            assert holds(stream.get_final_message().to_dict(), reply)


@pytest.mark.parametrize(
    ("script", "block"),
    [
        (messages_server.say("Done."), {"text": "Done."}),
        (messages_server.bash("ls"), {"input": {"command": "ls"}}),
    ],
)
def test_the_sdk_reads_the_streams_that_claude_code_is_tested_with(script, block):
    with ModelServer(script) as server, client(anthropic, server) as sdk:
        with sdk.messages.stream(**ASK, max_tokens=9) as stream:
            message = stream.get_final_message().to_dict()
        assert holds(message, {"content": [block], "usage": {"output_tokens": 100}})


@pytest.mark.parametrize("status", [400, 401, 402, 403, 404, 413, 422, 429, 500, 503, 529])
def test_the_sdks_read_errors(status):
    with ModelServer(lambda _: error(status, "No.")) as server:
        with client(openai, server) as sdk, pytest.raises(openai.APIStatusError) as raised:
            sdk.chat.completions.create(**ASK)
        assert (raised.value.status_code, ErrorObject(**raised.value.body).message) == (status, "No.")
        with client(anthropic, server) as sdk, pytest.raises(anthropic.APIStatusError) as raised:
            sdk.messages.create(**ASK, max_tokens=9)
        assert (raised.value.status_code, ErrorResponse(**raised.value.body).error.message) == (status, "No.")


def test_the_sdks_refuse_a_reply_of_the_wrong_shape():
    with ModelServer(lambda _: openai_chat("Done.", usage={"input_tokens": 1})) as server:
        with client(openai, server) as sdk, pytest.raises(openai.APIResponseValidationError):
            sdk.chat.completions.create(**ASK)
        with client(anthropic, server) as sdk, pytest.raises(anthropic.APIResponseValidationError):
            sdk.messages.create(**ASK, max_tokens=9)


@cache
def request_type(api):
    def eager(schema):  # pydantic checks an `Iterable` only as it is read, and takes a dict for one
        if isinstance(schema, dict):
            parts = {key: eager(part) for key, part in schema.items()}
            return parts | {"type": "list"} if parts.get("type") == "generator" else parts
        return type(schema)(map(eager, schema)) if isinstance(schema, list | tuple) else schema

    return SchemaValidator(eager(TypeAdapter(REQUEST_TYPES[api]).core_schema))


def is_valid(api, request):
    """Validation drops the fields that a type lacks, so the request must come through it unchanged."""
    try:
        return request_type(api).validate_python(request) == request
    except ValueError:
        return False


@every_api
@pytest.mark.parametrize("model", ["scripted", "gpt-6-luna"])
async def test_our_requests_have_the_sdks_types(bench, api, model):
    first = SAYS[api]("Looking.", bash="ls") if api == "openai" else thinks(api, "Hm.", "Looking.", bash="ls")
    settings = {"max_tokens": 500, "reasoning_effort": "low"} | ({"seed": 1} if api == "openai" else {})
    b = bench(api, first, SAYS[api]('{"next": "a", "text": "basil"}'), model=model, **settings)
    await two_turns(b)
    await b.decide()
    await b.model.write({"goal": "Search for basil"})
    forked = conversation()
    forked.messages += [
        Message("assistant", "Looking.", (ToolCall("past_1_0", "bash", {"command": "ls"}),)),
        Message("tool", "a.py", answers="past_1_0"),
        Message("assistant", "Done."),
        Message("user", "Go on."),
    ]
    await b.model.chat(forked)
    assert [is_valid(api, request.json) for request in b.requests] == [True] * 5

    sent, turns = b.requests[1].json, "input" if api == "openai-responses" else "messages"
    assert not is_valid(api, sent | {"max_length": 1})
    assert not is_valid(api, sent | {turns: [*sent[turns], {"role": "robot", "content": "Hello"}]})
    assert not is_valid(api, sent | {"tools": [sent["tools"][0] | {"schema": {}}]})


@pytest.mark.parametrize("text_only", [False, True])
async def test_decisions_fit_the_sdk_in_both_directions(bench, text_only):
    reply = openai_decision(chose("next", "a", "b"), {"type": "refusal", "name": "other"})
    b = bench("openai-decisions", reply, model="gpt-6-luna", text_only=text_only)
    await b.decide()
    sent = b.requests[0].json
    assert is_valid("openai-decisions", sent) and sent["prompt_cache_options"] == {"mode": "explicit"}
    assert not is_valid("openai-decisions", sent | {"questions": [{"type": "choice"}]})
    with client(openai, b.server) as sdk:
        assert sdk.decisions.create(**sent).to_dict() == reply
