import pytest
from typesafe_sdk import AsyncTypeSafeClient

from stepscope.errors import StopAttempt
from stepscope.log.outcomes import Reason
from stepscope.models.base import Answer, Question
from stepscope.models.decisions import ask
from support.model_server import ModelServer, Reply, chose, openai_decision, system_one

QUESTIONS = {
    "operation": Question(
        {"goal": "Buy basil", "question": "What next?"}, {"CLICK": "Click", "DONE": "Stop"}
    ),
    "click_target": Question({"goal": "Buy basil"}, {"1": "Add basil", "2": "Open help"}),
}
FOLLOW_UPS = {"CLICK": "click_target"}


def answering(answer):
    return {"model": "m", "answers": {"next": answer}, "usage": {"input_tokens": 340, "output_tokens": 30}}


async def test_typesafe_request_and_record(bench, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", " sk-test\n")
    reply = answering({"type": "choice", "choice": "a", "probabilities": {"b": 0.06, "a": 0.93}})
    b = bench(
        "systemone",
        reply | {"model": "jev-1.13.0"},
        short="typesafe/jev-latest",
        variable="TYPESAFE_BASE_URL",
        params={"user": "me"},
    )
    assert await b.decide() == {"next": Answer("a", {"b": 0.06, "a": 0.93})}

    (request,), (call,) = b.requests, b.calls
    assert (request.path, request.headers["authorization"]) == ("/v1/systemone", "Bearer sk-test")
    criteria = {"a": "Add basil", "b": "Open help"}
    assert request.json == {
        "model": "jev-latest",
        "user": "me",
        "state": {"page": "Seed shop"},
        "questions": {
            "next": {"type": "choice", "instructions": {"goal": "Buy basil"}, "criteria": criteria}
        },
    }
    assert call.request == request.body
    assert b'"jev-1.13.0"' in call.reply
    assert (call.model_version, call.input_tokens, call.output_tokens) == ("jev-1.13.0", 340, 30)
    assert (call.cost_usd, call.cost_source) == (pytest.approx(340 * 0.042 / 1e6), "genai-prices")


@pytest.mark.slow
async def test_the_official_sdk_accepts_the_test_servers_replies():
    with ModelServer(lambda request: system_one(request, next="b")) as server:
        async with AsyncTypeSafeClient(api_key="dummy", base_url=server.url) as client:
            result = await client.system_one(
                state={"page": "Seed shop"},
                questions={"next": {"type": "choice", "criteria": {"a": "Add basil", "b": "Open help"}}},
            )
    assert server.requests[0].path == "/v1/systemone"
    assert result.answers["next"].choice == "b"
    assert result.answers["next"].probabilities == {"a": 0.1, "b": 0.9}


async def test_openrouter_reports_its_cost_and_may_leave_out_probabilities(bench, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "sk-or")
    reply = answering({"type": "choice", "choice": "b"}) | {"usage": {"input_tokens": 9, "cost": 0.002}}
    b = bench(
        "systemone",
        reply,
        short="openrouter/typesafe/jev-1.13",
        variable="OPENROUTER_BASE_URL",
        path="/api/v1",
    )
    assert await b.decide() == {"next": Answer("b", None)}
    assert (b.requests[0].path, b.requests[0].json["model"]) == ("/api/v1/systemone", "typesafe/jev-1.13")
    assert b.requests[0].headers["authorization"] == "Bearer sk-or"
    assert (b.calls[0].cost_usd, b.calls[0].cost_source) == (0.002, "provider")


async def test_ollama_plays_200_links_within_its_limits(bench):
    def ollama(request):
        for question in request.json["questions"].values():
            assert 2 <= len(question["criteria"]) <= 26
            assert isinstance(question["instructions"], str)
        return system_one(request, click_target=request.option("click_target", "Link 137"))

    b = bench("systemone", ollama, short="ollama/nimble", variable="OLLAMA_HOST")
    links = Question({"goal": "Open it"}, {str(n): f"Link {n}" for n in range(200)})
    answers = await ask(b.model, {"page": "Links"}, QUESTIONS | {"click_target": links}, FOLLOW_UPS)
    assert answers["click_target"].choice == "137"
    assert len(b.requests) == 1 + 8 + 1
    assert (
        b.requests[0].json["questions"]["operation"]["instructions"]
        == "goal: Buy basil\nquestion: What next?"
    )
    assert "authorization" not in b.requests[0].headers
    assert b.calls[0].cost_usd is None


async def test_max_bytes_is_met_to_the_byte(bench):
    sizes = bench("systemone", system_one)
    await ask(sizes.model, {}, QUESTIONS, FOLLOW_UPS)
    whole = len(sizes.requests[0].body)
    for limit, requests in [(whole, 1), (whole - 1, 2)]:
        b = bench("systemone", system_one, max_bytes=limit)
        assert set(await ask(b.model, {}, QUESTIONS, FOLLOW_UPS)) == set(QUESTIONS)
        assert len(b.requests) == requests


async def test_cloudflare_address_and_envelope(bench, monkeypatch):
    monkeypatch.setenv("CLOUDFLARE_ACCOUNT_ID", "acc0unt")
    monkeypatch.setenv("CLOUDFLARE_API_TOKEN", "cf-token")
    b = bench(
        "cloudflare",
        lambda request: {"result": system_one(request), "success": True, "errors": [], "messages": []},
        short="cloudflare/clef-flash",
        variable="CLOUDFLARE_BASE_URL",
        path="/client/v4",
    )
    assert (await b.decide())["next"].choice == "a"
    (request,) = b.requests
    assert request.path == "/client/v4/accounts/acc0unt/ai/run/@cf/cloudflare/clef-flash"
    assert (set(request.json), request.json["model"]) == ({"model", "state", "questions"}, "clef-flash")
    assert request.headers["authorization"] == "Bearer cf-token"
    assert b.calls[0].input_tokens == 1000


REFUSAL = {"type": "refusal", "name": "click_target"}


async def test_openai_decisions_shape_and_a_refusal_that_does_not_matter(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    b = bench(
        "openai-decisions",
        openai_decision(chose("operation", "DONE", "CLICK"), REFUSAL),
        short="openai/gpt-6-luna-decisions",
        variable="OPENAI_BASE_URL",
        path="/v1",
    )
    answers = await ask(b.model, {"page": "Shop"}, QUESTIONS, FOLLOW_UPS)
    assert answers == {"operation": Answer("DONE", {"DONE": 0.7, "CLICK": 0.3})}
    (request,) = b.requests
    assert (request.path, request.json["model"]) == ("/v1/decisions", "gpt-6-luna")
    assert request.json["input"][0]["content"] == [{"type": "input_json", "data": {"page": "Shop"}}]
    assert request.json["questions"][1] == {
        "type": "choice",
        "name": "click_target",
        "instructions": "goal: Buy basil",
        "choices": [{"value": "1", "description": "Add basil"}, {"value": "2", "description": "Open help"}],
    }
    assert b.calls[0].cost_source == "genai-prices"


@pytest.mark.parametrize(
    ("second", "reason"),
    [([REFUSAL], Reason.REQUEST_REFUSED), ([], Reason.API_ERROR), ([chose("x", "1", "2")], Reason.API_ERROR)],
)
async def test_openai_decisions_without_the_needed_answer(bench, second, reason):
    b = bench("openai-decisions", openai_decision(chose("operation", "CLICK", "DONE"), *second))
    with pytest.raises(StopAttempt) as ended:
        await ask(b.model, {}, QUESTIONS, FOLLOW_UPS)
    assert ended.value.reason is reason


@pytest.mark.parametrize(
    "answer",
    [
        None,
        "a",
        {"choice": 1},
        {"choice": "z"},
        {"choice": "a", "probabilities": [0.5, 0.5]},
        {"choice": "a", "probabilities": {"a": "high"}},
        {"choice": "a", "probabilities": {"a": float("nan"), "b": 0.1}},
        {"choice": "a", "probabilities": {"a": 10**400}},
        {"choice": "a", "probabilities": {"a": 0.05, "b": 0.05}},
    ],
)
async def test_a_malformed_answer_is_an_api_error_that_keeps_its_cost(bench, answer):
    b = bench("systemone", answering(answer), price={"input": 1})
    with pytest.raises(StopAttempt) as ended:
        await ask(b.model, {}, {"next": Question({}, {"a": "A", "b": "B"})})
    assert ended.value.reason is Reason.API_ERROR
    assert [(call.error, call.cost_usd) for call in b.calls] == [(None, pytest.approx(340e-6))]


@pytest.mark.parametrize(
    "body", [b"<html>Welcome</html>", b"", b"[1]", b"\xff\xfe\xfd", b"[" * 100_000], ids=len
)
async def test_a_body_that_is_no_json_object_is_not_the_models_fault(bench, body):
    b = bench("systemone", Reply(body))
    with pytest.raises(StopAttempt) as ended:
        await b.decide()
    assert ended.value.reason is Reason.UNAVAILABLE
    assert [(call.reply, call.cost_usd) for call in b.calls] == [(body or None, None)]


async def test_half_an_emoji_breaks_neither_direction(bench):
    b = bench("systemone", lambda request: system_one(request) | {"model": "jev\ud83d"})
    await b.model.decide({"text": "cut \ud83d"}, QUESTIONS)
    assert b.requests[0].json["state"] == {"text": "cut ?"}
    assert b.calls[0].model_version == "jev?"
