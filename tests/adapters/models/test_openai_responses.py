"""OpenAI's Responses API, and when the `openai` route turns to it."""

import pytest

from stepscope.log.outcomes import Reason
from support.chatting import conversation, reason, two_turns, with_logprobs
from support.model_server import error, in_turn, openai_chat, openai_response

API = "openai-responses"
NO_TOOLS = (
    "Function tools with reasoning_effort are not supported for gpt-6-luna in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)


def current_gpt():
    responses = in_turn(openai_response(thinking="Look first.", bash="ls"), openai_response("Done."))

    def script(request):
        if request.path == "/v1/responses":
            return responses(request)
        if "tools" in request.json and request.json.get("reasoning_effort") != "none":
            return error(400, NO_TOOLS)
        return openai_chat('{"next": "a"}')

    return script


def paths(b):
    return [request.path.removeprefix("/v1/") for request in b.requests]


async def test_a_conversation_carries_its_reasoning_and_leaves_nothing_on_the_server(bench):
    reply = openai_response("Looking.", thinking="Look first.", bash="ls")
    reply["output"][1]["phase"] = "commentary"
    b = bench(API, reply, openai_response("Done."), path="/v1", max_tokens=500, reasoning_effort="high")
    first, last = await two_turns(b)
    assert (first.text, first.calls[0].arguments, last.text) == ("Looking.", {"command": "ls"}, "Done.")
    assert [(call.reasoning, call.output_tokens) for call in b.calls] == [("Look first.", 100), (None, 100)]

    sent = b.requests[1].json
    assert sent.items() >= {"store": False, "max_output_tokens": 500, "reasoning": {"effort": "high"}}.items()
    assert sent["include"] == ["reasoning.encrypted_content"]
    reasoning, said, call, result = sent["input"][2:]
    assert [reasoning, said] == reply["output"][:2]
    assert call == reply["output"][2] | {"arguments": '{"command":"ls"}'}
    assert result == {"type": "function_call_output", "call_id": call["call_id"], "output": "a.py"}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (openai_response(thinking="Hm", incomplete="max_output_tokens"), Reason.TRUNCATED),
        (openai_response(bash="rm -r /tmp/ca", incomplete="max_output_tokens"), Reason.TRUNCATED),
        (openai_response("I", usage={"input_tokens": 9, "output_tokens": 500}), Reason.TRUNCATED),
        (openai_response(incomplete="content_filter"), Reason.REQUEST_REFUSED),
        (openai_response(refusal="No."), Reason.REQUEST_REFUSED),
        (openai_response("I", incomplete="reasoning_deadline_exceeded"), Reason.API_ERROR),
        (openai_response(thinking="Hm"), Reason.API_ERROR),
        (openai_response(output=None), Reason.API_ERROR),
        (
            openai_response(
                status="failed", error={"code": "context_length_exceeded", "message": "Too long"}
            ),
            Reason.CONTEXT_FULL,
        ),
    ],
)
async def test_an_unfinished_response_is_no_claim(bench, reply, expected):
    assert await reason(bench(API, reply, max_tokens=500).model.chat(conversation())) is expected


async def test_a_remark_on_what_comes_next_is_no_claim(bench):
    remark = openai_response("I will now run the tests.")
    remark["output"][0]["phase"] = "commentary"
    said = await bench(API, remark, openai_response(bash="pytest")).model.chat(conversation())
    assert said.calls[0].arguments == {"command": "pytest"}


async def test_a_decision_has_probabilities(bench):
    b = bench(API, with_logprobs('{"next":"', {"a": 0.7, "b": 0.2}, '"}', api=API))
    assert (await b.decide())["next"].probabilities == pytest.approx({"a": 0.7, "b": 0.2})
    assert b.requests[0].json["text"]["format"]["schema"]["properties"]["next"]["enum"] == ["a", "b"]


async def test_refused_logprobs_cost_neither_the_effort_nor_a_later_conversations_reasoning(bench):
    refusal = error(400, "logprobs are not supported with reasoning models.")
    b = bench(API, refusal, openai_response('{"next": "a"}'), reasoning_effort="low")
    assert (await b.decide())["next"].choice == "a"
    await b.model.chat(conversation())
    _, decision, turn = (request.json for request in b.requests)
    assert not decision.keys() & {"top_logprobs", "include"}
    assert (decision["reasoning"], turn["include"]) == ({"effort": "low"}, ["reasoning.encrypted_content"])


@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        ("gpt-6-luna", {}, ["responses", "responses"]),
        ("gpt-5.6-sol", {"reasoning_effort": "high"}, ["responses", "responses"]),
        ("gpt-6-luna", {"reasoning_effort": "none"}, ["chat/completions", "chat/completions"]),
        ("my-deployment", {}, ["chat/completions", "responses", "responses"]),
    ],
)
async def test_the_short_form_uses_responses_where_chat_cannot_serve(
    bench, monkeypatch, name, keys, expected
):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    b = bench("openai", current_gpt(), short=f"openai/{name}", variable="OPENAI_BASE_URL", path="/v1", **keys)
    await two_turns(b)
    await b.decide()
    assert paths(b) == [*expected, "chat/completions"]
    efforts = {
        r.json.get("reasoning_effort") or r.json.get("reasoning", {}).get("effort") for r in b.requests
    }
    assert efforts == {keys.get("reasoning_effort")}


async def test_a_server_of_ones_own_stays_on_chat_completions_while_it_serves(bench):
    b = bench("openai", openai_chat("Done."), model="gpt-6-luna", path="/v1")
    await b.model.chat(conversation())
    assert paths(b) == ["chat/completions"]


async def test_a_model_that_only_responses_serves_also_decides(bench):
    only = error(404, "This model is only supported in v1/responses and not in v1/chat/completions.")
    b = bench("openai", only, openai_response('{"next": "b"}'), path="/v1")
    assert [(await b.decide())["next"].choice for _ in range(2)] == ["b", "b"]
    assert paths(b) == ["chat/completions", "responses", "responses"]


async def test_settings_for_chat_completions_are_carried_over_to_responses(bench):
    params = {"reasoning_effort": "high", "max_completion_tokens": 500, "seed": 1, "service_tier": "flex"}
    b = bench("openai", current_gpt(), path="/v1", params=params)
    await b.model.chat(conversation())
    sent = b.requests[-1].json
    assert (sent["reasoning"], sent["max_output_tokens"]) == ({"effort": "high"}, 500)
    assert sent.keys() & params.keys() == {"service_tier"}
