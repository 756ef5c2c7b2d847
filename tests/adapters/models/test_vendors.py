"""Where servers of one API differ: in what they count, how they stop, and what they refuse."""

import pytest

from stepscope.log.outcomes import Reason
from stepscope.models.base import Message, ToolCall
from support.chatting import SAYS, conversation, every_api, reason, thinks, with_logprobs
from support.model_server import anthropic_message, error, openai_chat, openai_response

CHOSEN = '{"next": "a"}'
MALFORMED_CALL = "function_call_filter: MALFORMED_FUNCTION_CALL"


@pytest.mark.parametrize(
    ("usage", "output", "usd"),
    [
        ({"completion_tokens": 50, "total_tokens": 3050}, 2050, 0.01995),
        ({"total_tokens": 3050}, 2050, 0.01995),
        ({"completion_tokens": 50, "total_tokens": 1050}, 50, 0.00195),
        ({"completion_tokens": 50, "total_tokens": 0}, 50, 0.00195),
        ({"completion_tokens": 0, "prompt_cache_hit_tokens": 1000}, 0, 0.00015),
    ],
)
async def test_every_token_that_is_billed_is_counted(bench, usage, output, usd):
    reply = openai_chat("Done.", usage={"prompt_tokens": 1000, **usage})
    b = bench("openai", reply, price={"input": 1.5, "output": 9, "cache_read": 0.15})
    await b.model.chat(conversation())
    assert (b.calls[0].output_tokens, b.calls[0].cost_usd) == (output, pytest.approx(usd))


FAST_IN_THE_US = {"input_tokens": 1000, "output_tokens": 100, "speed": "fast", "inference_geo": "us"}


@pytest.mark.parametrize(
    ("api", "reply", "usd"),
    [
        ("openai", openai_chat("Done.", model="gpt-6-sol") | {"service_tier": "priority"}, 0.006),
        ("openai-responses", openai_response("Done.", model="gpt-6-sol", service_tier="flex"), 0.0015),
        ("anthropic", anthropic_message("Done.", model="claude-opus-5-6", usage=FAST_IN_THE_US), 0.0132),
    ],
)
async def test_the_reply_says_which_tier_was_billed(bench, api, reply, usd):
    b = bench(api, reply, model=reply["model"])
    await b.model.chat(conversation())
    assert b.calls[0].cost_usd == pytest.approx(usd)


@pytest.mark.parametrize(
    ("api", "model", "turn", "decision"),
    [
        ("openai", "anthropic/claude-sonnet-5-6", {"cache_control": {"type": "ephemeral"}}, {}),
        ("openai", "gpt-6-luna", {}, {"prompt_cache_options": {"mode": "explicit"}}),
        ("openai", "openai/gpt-5.6-sol", {}, {"prompt_cache_options": {"mode": "explicit"}}),
        ("openai-responses", "gpt-6.1-sol", {}, {"prompt_cache_options": {"mode": "explicit"}}),
        ("openai", "gpt-5.5", {}, {}),
        ("openai", "gpt-35-turbo", {}, {}),
        ("openai", "qwen/qwen3-8b", {}, {}),
    ],
)
async def test_the_cache_is_written_only_for_a_conversation(bench, api, model, turn, decision):
    b = bench(api, SAYS[api](CHOSEN), model=model)
    await b.model.chat(conversation())
    await b.decide()
    assert [{k: v for k, v in r.json.items() if "cache" in k} for r in b.requests] == [turn, decision]


@pytest.mark.parametrize("api", ["openai", "openai-responses"])
async def test_five_logprobs_are_tried_before_none(bench, api):
    def capped(request):
        if request.json["top_logprobs"] > 5:
            return error(400, "Invalid value for 'top_logprobs': must be less than or equal to 5.")
        return with_logprobs('{"next":"', {"a": 0.7, "b": 0.2}, '"}', api=api)

    b = bench(api, capped)
    for _ in range(2):
        assert (await b.decide())["next"].probabilities == pytest.approx({"a": 0.7, "b": 0.2})
    assert [request.json["top_logprobs"] for request in b.requests] == [20, 5, 5]


async def test_a_server_that_refuses_five_too_is_asked_for_none(bench):
    refusal = error(400, "Unsupported parameter: 'top_logprobs'")
    b = bench("openai", refusal, refusal, openai_chat(CHOSEN))
    await b.decide()
    assert [(r.json.get("logprobs"), r.json.get("top_logprobs")) for r in b.requests] == [
        (True, 20),
        (True, 5),
        (None, None),
    ]


def without_finish_reason(text):
    reply = openai_chat(text)
    reply["choices"][0]["finish_reason"] = None
    return reply


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("openai", openai_chat(finish_reason=MALFORMED_CALL)),
        ("openai", openai_chat("I will now", finish_reason="insufficient_system_resource")),
        ("openai", openai_chat("I will now", finish_reason="error")),
        ("openai", openai_chat(finish_reason="tool_calls")),
        ("openai", without_finish_reason("")),
        ("anthropic", anthropic_message("I will now", stop_reason="pause_turn")),
        ("anthropic", anthropic_message("I will now", stop_reason="something_new")),
        ("openai-responses", openai_response("I will now", incomplete="something_new")),
    ],
)
async def test_an_unknown_finish_is_tried_again_and_is_never_a_claim_of_done(bench, api, reply):
    assert (await bench(api, reply, SAYS[api](bash="ls")).model.chat(conversation())).calls

    b = bench(api, reply, price={"input": 1, "output": 10})
    assert await reason(b.model.chat(conversation())) is Reason.API_ERROR
    assert [call.cost_usd for call in b.calls] == [pytest.approx(0.002)] * 3


@pytest.mark.parametrize(
    "reply",
    [
        openai_chat("Done.", finish_reason="eos"),
        openai_chat("Done.", finish_reason="STOP"),
        without_finish_reason("Done."),
        openai_chat("Done.", bash="ls", finish_reason="something_new"),
    ],
)
async def test_a_normal_end_has_several_names_and_a_call_needs_none(bench, reply):
    b = bench("openai", reply)
    assert ((await b.model.chat(conversation())).text, len(b.calls)) == ("Done.", 1)


@pytest.mark.parametrize(
    ("model", "refusal", "limits"),
    [
        ("qwen3:8b", None, ["max_completion_tokens", "max_tokens"]),
        ("deepseek-flash", None, ["max_completion_tokens", "max_tokens"]),
        ("gpt-6-luna", None, ["max_completion_tokens"]),
        ("mistral-large", "max_completion_tokens: Extra inputs are not permitted", ["max_tokens"]),
        (
            "my-deployment",
            "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            ["max_completion_tokens"],
        ),
    ],
)
async def test_the_token_limit_goes_by_a_name_that_the_server_reads(bench, model, refusal, limits):
    b = bench(
        "openai", *[error(400, refusal)] * bool(refusal), openai_chat("Done."), model=model, max_tokens=9
    )
    await b.model.chat(conversation())
    assert {k: v for k, v in b.requests[-1].json.items() if "tokens" in k} == dict.fromkeys(limits, 9)


@pytest.mark.parametrize(
    "refusal", ["max_tokens and max_completion_tokens are not supported", "Invalid max_tokens"]
)
async def test_the_token_limit_is_never_given_up(bench, refusal):
    b = bench("openai", error(400, refusal), max_tokens=9)
    assert await reason(b.model.chat(conversation())) is Reason.UNAVAILABLE
    assert b.requests[-1].json["max_completion_tokens"] == 9


@pytest.mark.parametrize(
    ("refusal", "then"),
    [
        ("max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens for m", 32_000),
        ("'max_tokens' is too large: 64000. This model's maximum context length is 32768 tokens", 8192),
    ],
)
async def test_the_default_limit_for_claude_is_lowered_for_a_smaller_model_but_the_users_is_not(
    bench, refusal, then
):
    b = bench("anthropic", error(400, refusal), anthropic_message("Done."))
    await b.model.chat(conversation())
    assert [request.json["max_tokens"] for request in b.requests] == [64_000, then]

    b = bench("anthropic", error(400, refusal), anthropic_message("Done."), max_tokens=50_000)
    assert await reason(b.model.chat(conversation())) is Reason.UNAVAILABLE


@pytest.mark.parametrize(
    "keys", [{"reasoning_effort": "low"}, {"params": {"output_config": {"effort": "low"}}}]
)
async def test_claude_decides_under_a_schema_that_can_be_given_up_without_the_effort(bench, keys):
    refusal = error(400, "output_config.format: This model does not support structured outputs")
    b = bench("anthropic", refusal, anthropic_message(CHOSEN), **keys)
    assert (await b.decide())["next"].choice == "a"
    first, second = (request.json["output_config"] for request in b.requests)
    assert (first["effort"], first["format"]["schema"]["properties"]["next"]["enum"]) == ("low", ["a", "b"])
    assert second == {"effort": "low"}


@every_api
async def test_a_server_that_refuses_to_stream_is_asked_for_plain_replies(bench, api):
    b = bench(api, error(400, "Your organization must be verified to stream this model."), SAYS[api]("Done."))
    assert (await b.model.chat(conversation())).text == "Done."
    assert not b.requests[1].json.keys() & {"stream", "stream_options"}


@every_api
async def test_streaming_can_be_switched_off(bench, api):
    b = bench(api, SAYS[api]("Done."), params={"stream": False})
    assert (await b.model.chat(conversation())).text == "Done."
    assert {k: v for k, v in b.requests[0].json.items() if "stream" in k} == {"stream": False}


@pytest.mark.parametrize(
    ("name", "variable", "mark"),
    [
        ("gemini/gemini-3.5-flash", "GEMINI", b'"thought_signature":"skip_thought_signature_validator"'),
        ("deepseek/deepseek-flash", "DEEPSEEK", b'"reasoning_content":""'),
    ],
)
async def test_another_models_call_gets_the_empty_trace_that_a_vendor_insists_on(
    bench, monkeypatch, name, variable, mark
):
    monkeypatch.setenv(f"{variable}_API_KEY", "dummy")
    b = bench("openai", openai_chat("Done."), short=name, variable=f"{variable}_BASE_URL")
    talk = conversation()
    talk.messages += [
        Message("assistant", "", (ToolCall("1", "bash", {}),)),
        Message("tool", "", answers="1"),
    ]
    await b.model.chat(talk)
    assert b.requests[0].body.count(mark) == 1
    assert b.requests[0].headers["authorization"] == "Bearer dummy"


async def test_a_fork_goes_on_without_thinking_that_claude_no_longer_accepts(bench):
    stale = error(400, "messages.1.content.0: The block is bound to a different conversation.")
    b = bench("anthropic", stale, thinks("anthropic", "New.", bash="pwd"), anthropic_message("Done."))
    talk, said = conversation(), b.model.recall(thinks("anthropic", "Old.", bash="ls"))
    for _ in range(2):
        talk.messages += [said, Message("tool", "", answers=said.calls[0].id)]
        said = await b.model.chat(talk)
    assert [(b"Old." in r.body, b"New." in r.body) for r in b.requests] == [
        (True, False),
        (False, False),
        (False, True),
    ]
