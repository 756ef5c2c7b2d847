import json

import pytest

from stepscope.log.outcomes import Reason
from stepscope.models.base import Question
from stepscope.models.decisions import ask
from support.chatting import SAYS, conversation, every_api, reason, two_turns, with_logprobs
from support.model_server import anthropic_message, error, openai_chat

OPERATIONS = dict.fromkeys(["CLICK", "SCROLL_UP", "SCROLL_DOWN", "DONE"], "An operation")
QUESTIONS = {
    "operation": Question({"goal": "Buy basil"}, OPERATIONS),
    "click_target": Question({"goal": "Buy basil"}, {"1": "Help", "2": "Mint", "12": "Basil"}),
}
FIELD = {"goal": "Search for basil", "field": {"label": "Search"}}


def last_said(b):
    sent = b.requests[0].json
    return (sent.get("messages") or sent["input"])[-1]["content"]


async def decide(b):
    return await ask(
        b.model,
        {"page": "Shop"},
        QUESTIONS,
        {"CLICK": "click_target"},
    )


async def test_openai_conversation(bench):
    b = bench(
        "openai",
        openai_chat(bash="ls", reasoning_content="Look first."),
        openai_chat("Done."),
        path="/v1",
        max_tokens=500,
        temperature=0,
        seed=1,
        reasoning_effort="low",
    )
    first, last = await two_turns(b)
    assert [(call.name, call.arguments) for call in first.calls] == [("bash", {"command": "ls"})]
    assert (last.text, last.calls) == ("Done.", ())
    assert [call.reasoning for call in b.calls] == ["Look first.", None]

    sent = b.requests[1].json
    assert b.requests[1].path == "/v1/chat/completions"
    settings = {"max_completion_tokens": 500, "temperature": 0, "seed": 1, "reasoning_effort": "low"}
    assert sent.items() >= settings.items()
    assert sent["tools"][0]["function"]["name"] == "bash"
    assert [message["role"] for message in sent["messages"]] == ["system", "user", "assistant", "tool"]
    assert sent["messages"][2]["reasoning_content"] == "Look first."
    assert sent["messages"][3]["tool_call_id"] == sent["messages"][2]["tool_calls"][0]["id"]


async def test_anthropic_conversation(bench, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant")
    usage = {"input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": 900}
    reply = anthropic_message("Looking.", bash="ls", thinking="Look first.", usage=usage)
    reply["content"] += anthropic_message(bash="pwd")["content"]
    b = bench(
        "anthropic",
        reply,
        anthropic_message("Done."),
        short="anthropic/scripted",
        variable="ANTHROPIC_BASE_URL",
        reasoning_effort="high",
    )
    first, last = await two_turns(b)
    assert [call.arguments["command"] for call in first.calls] == ["ls", "pwd"]
    assert (first.text, last.text, last.calls) == ("Looking.", "Done.", ())
    assert (b.calls[0].reasoning, b.calls[0].input_tokens) == ("Look first.", 910)

    request = b.requests[1]
    assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", "sk-ant")
    assert request.headers["anthropic-version"] == "2023-06-01"
    settings = {"max_tokens": 64_000, "system": "You write code.", "output_config": {"effort": "high"}}
    assert request.json.items() >= settings.items()
    _, assistant, results = request.json["messages"]
    assert assistant["content"] == reply["content"]
    assert [result["tool_use_id"] for result in results["content"]] == [call.id for call in first.calls]


@every_api
async def test_a_request_begins_with_the_bytes_of_the_one_before(bench, api):
    b = bench(api, SAYS[api](bash="ls"), params={"top_p": 0.9})
    await two_turns(b)
    assert b.requests[1].body.startswith(b.requests[0].body.removesuffix(b"]}"))
    assert b.requests[1].json["top_p"] == 0.9


async def test_broken_tool_arguments_reach_the_agent_and_are_not_sent_back(bench):
    b = bench("openai", openai_chat(tool_calls=[{"function": {"name": "bash", "arguments": '{"command": '}}]))
    first, _ = await two_turns(b)
    assert first.calls[0].arguments is None and first.calls[0].id
    assert b.requests[1].json["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"


async def test_an_empty_anthropic_reply_is_not_sent_back(bench):
    b = bench("anthropic", anthropic_message(""))
    await two_turns(b)
    assert [message["role"] for message in b.requests[1].json["messages"]] == ["user"]


@pytest.mark.parametrize(
    ("api", "reply", "expected"),
    [
        ("openai", openai_chat(bash="ls", finish_reason="length"), Reason.TRUNCATED),
        ("openai", openai_chat(refusal="No."), Reason.REQUEST_REFUSED),
        ("openai", openai_chat(finish_reason="content_filter"), Reason.REQUEST_REFUSED),
        ("openai", openai_chat("I", finish_reason="model_length"), Reason.CONTEXT_FULL),
        ("openai", openai_chat() | {"choices": []}, Reason.API_ERROR),
        ("anthropic", anthropic_message(thinking="Hm", stop_reason="max_tokens"), Reason.TRUNCATED),
        ("anthropic", anthropic_message(stop_reason="model_context_window_exceeded"), Reason.CONTEXT_FULL),
        ("anthropic", anthropic_message(stop_reason="refusal"), Reason.REQUEST_REFUSED),
        ("anthropic", anthropic_message() | {"content": None}, Reason.API_ERROR),
    ],
)
async def test_an_unfinished_reply_is_no_claim_and_keeps_its_cost(bench, api, reply, expected):
    b = bench(api, reply, price={"input": 1, "output": 10})
    assert await reason(b.model.chat(conversation())) is expected
    assert [(call.error, call.cost_usd) for call in b.calls] == [(None, pytest.approx(0.002))]


async def test_openai_cached_tokens_are_priced_apart(bench):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": {"cached_tokens": 800}}
    b = bench("openai", openai_chat("Done.", usage=usage), price={"input": 1, "cache_read": 0.1})
    await b.model.chat(conversation())
    assert (b.calls[0].input_tokens, b.calls[0].cost_usd) == (1000, pytest.approx(280e-6))


async def test_max_bytes_holds_for_a_conversation_too(bench):
    b = bench("openai", openai_chat("Done."), max_bytes=50)
    assert await reason(b.model.chat(conversation())) is Reason.REQUEST_REFUSED
    assert b.requests == []


@every_api
@pytest.mark.parametrize(
    ("said", "text"),
    [
        ('{"text": "basil"}', "basil"),
        ('```json\n{"text": "a {b} \\"c\\""}\n```', 'a {b} "c"'),
        ('<think>Maybe {"text": "mint"}, or {so}</think>Here: {"text": "basil"}', "basil"),
        ('{"text": 42}', "42"),
    ],
)
async def test_text_helper(bench, api, said, text):
    b = bench(api, SAYS[api](said))
    assert await b.model.write(FIELD) == text
    assert json.loads(last_said(b)) == FIELD


@every_api
@pytest.mark.parametrize("said", ["", "basil", '{"text": null}', '{"text": " "}', '{"text": ["basil"]}'])
async def test_an_unusable_helper_reply(bench, api, said):
    assert await reason(bench(api, SAYS[api](said)).model.write(FIELD)) is Reason.HELPER_ERROR


@every_api
async def test_a_chat_model_decides_among_the_same_options_without_probabilities(bench, api):
    b = bench(api, SAYS[api]('```json\n{"operation": "CLICK", "click_target": 12}\n```'))
    answers = await decide(b)
    assert [(answer.choice, answer.probabilities) for answer in answers.values()] == [
        ("CLICK", None),
        ("12", None),
    ]
    asked = json.loads(last_said(b))
    assert asked == {"state": {"page": "Shop"}, "questions": {name: vars(q) for name, q in QUESTIONS.items()}}


@every_api
@pytest.mark.parametrize("said", ["I would click.", '{"operation": "FLY"}', '{"operation": "CLICK"}'])
async def test_a_chat_model_that_chooses_no_option(bench, api, said):
    assert await reason(decide(bench(api, SAYS[api](said)))) is Reason.API_ERROR


async def test_probabilities_are_what_the_logprobs_say_and_no_more(bench):
    reply = with_logprobs(
        '{"operation":',
        {' "CL': 0.4, ' "D': 0.1, ' "SCROLL': 0.2, ' "': 0.1, ' "Hello': 0.1},
        {"ICK": 0.9, "OSE": 0.1},
        '","click_target":"',
        {"1": 0.8, "2": 0.15},
        {"2": 0.75, '"}': 0.2, "3": 0.05},
        '"}',
    )
    b = bench("openai", reply)
    answers = await decide(b)
    assert answers["operation"].probabilities == pytest.approx({"CLICK": 0.4, "DONE": 0.1})
    assert answers["click_target"].probabilities == pytest.approx({"2": 0.15, "12": 0.6, "1": 0.16})
    schema = b.requests[0].json["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["operation"]["enum"] == list(OPERATIONS)


@pytest.mark.parametrize("logprob", [float("nan"), 3, None])
async def test_malformed_logprobs_cost_only_the_probabilities(bench, logprob):
    reply = with_logprobs('{"operation":"', "DONE", '"}')
    reply["choices"][0]["logprobs"]["content"][1]["logprob"] = logprob
    answer = (await decide(bench("openai", reply)))["operation"]
    assert (answer.choice, answer.probabilities) == ("DONE", None)


def picky(request):
    for field in ("logprobs", "response_format"):
        if field in request.json:
            return error(400, f"Unsupported parameter: '{field}' is not supported with this model.")
    return openai_chat('{"operation": "DONE"}')


async def test_optional_fields_that_a_server_refuses_are_left_out_from_then_on(bench):
    b = bench("openai", picky)
    await decide(b)
    await decide(b)
    assert [call.error is None for call in b.calls] == [False, False, True, True]


async def test_a_field_that_the_user_asked_for_is_never_left_out(bench):
    assert await reason(decide(bench("openai", picky, params={"logprobs": True}))) is Reason.UNAVAILABLE
