import asyncio
import socket
import threading
import time
from email.utils import formatdate
from itertools import repeat
from types import SimpleNamespace

import pytest

from stepscope.errors import ModelDown, StopAttempt
from stepscope.log.outcomes import Reason
from stepscope_adapters.models import retries
from support.chatting import conversation
from support.model_server import ModelServer, Reply, error, system_one


def cloudflare(status, code, message):
    return Reply({"result": None, "success": False, "errors": [{"code": code, "message": message}]}, status)


def detail(status, content):
    return Reply({"detail": content}, status)


def too_many_tokens(messages, completion):
    return error(
        400,
        f"This model's maximum context length is 4096 tokens. However, you requested {messages + completion} "
        f"tokens ({messages} in the messages, {completion} in the completion).",
    )


@pytest.fixture
def waits(monkeypatch):
    """The pauses between tries, noted and not taken."""
    noted = []

    async def note(seconds):
        noted.append(seconds)

    monkeypatch.setattr(retries, "asyncio", SimpleNamespace(sleep=note))
    return noted


async def ending(b):
    with pytest.raises(StopAttempt) as ended:
        await b.decide()
    return ended.value


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (detail(401, {"error_type": "authentication_error", "message": "Bad key"}), "the key in MY_KEY"),
        (error(403, "Forbidden"), "the key in MY_KEY"),
        (cloudflare(401, 10000, "Authentication error"), "the key in MY_KEY"),
        (error(200, "No auth credentials found", code=401), "the key in MY_KEY"),
        (error(402, "Insufficient credits", code=402), "MY_KEY has no credit"),
        (error(429, "You exceeded your current quota", code="insufficient_quota"), "no credit"),
        (error(400, "Your credit balance is too low to access the API"), "no credit"),
        (cloudflare(429, 4006, "You have used up your allocation"), "daily quota"),
        (cloudflare(429, 3036, "You have used up your allocation"), "daily quota"),
        (error(400, "You have reached your specified workspace API usage limits."), "spend limit"),
        (error(429, "Rate limit exceeded: free-models-per-day"), "daily quota"),
        (detail(400, {"error_type": "api_usage_error", "message": "Unknown model: x"}), "check model"),
        (error(400, "The model 'jev-9' does not exist"), "check model"),
        (error(400, "Incorrect API key provided"), "key"),
        (error(400, "x is not a valid model ID"), "check model"),
        (Reply({"error": "model 'x' not found, try pulling it first"}, 404), "try pulling it"),
        (error(429, "Insufficient balance or no resource package. Please recharge."), "no credit"),
        (error(400, "Budget has been exceeded! Current cost: 5.1, Max budget: 5.0"), "spend limit"),
        (error(403, "Your account has been flagged for violating our usage policies"), "barred"),
        (error(451), "region"),
        (error(501), "does not offer"),
    ],
)
async def test_what_no_later_request_can_fix_stops_the_model(bench, monkeypatch, reply, says):
    monkeypatch.setenv("MY_KEY", "sk-test")
    b = bench("systemone", reply, api_key_env="MY_KEY")
    first, second = await ending(b), await ending(b)
    assert isinstance(first, ModelDown) and first.model == "subject"
    assert says in first.detail and second.detail == first.detail
    assert len(b.requests) == 1
    assert b.calls[0].cost_usd == 0 and b.calls[0].error and b.calls[0].reply


@pytest.mark.parametrize(
    ("reply", "reason", "says"),
    [
        (detail(400, {"error_type": "max_tokens_exceeded"}), Reason.REQUEST_REFUSED, "max_tokens_exceeded"),
        (detail(400, "Too many options"), Reason.REQUEST_REFUSED, "Too many options"),
        (detail(422, [{"loc": ["body", "state"], "msg": "required"}]), Reason.UNAVAILABLE, "required"),
        (detail(422, [{"msg": "odd", "input": "insufficient_quota flagged"}]), Reason.UNAVAILABLE, "odd"),
        (detail(422, [{"type": "too_long", "msg": "At most 9"}]), Reason.REQUEST_REFUSED, "At most 9"),
        (Reply({"error": "request too large"}, 413), Reason.REQUEST_REFUSED, "too large"),
        (cloudflare(422, 5012, "Invalid input"), Reason.UNAVAILABLE, "Invalid input"),
        (error(403, "Your input was flagged"), Reason.REQUEST_REFUSED, "flagged"),
        (error(200, "Too long", code=400), Reason.REQUEST_REFUSED, "Too long"),
        (error(400, "Filtered", code="content_filter"), Reason.REQUEST_REFUSED, "Filtered"),
        (error(400, "Shorten it", code="context_length_exceeded"), Reason.CONTEXT_FULL, "Shorten it"),
        (error(400, "prompt is too long: 200082 tokens > 200000 maximum"), Reason.CONTEXT_FULL, "200082"),
        (error(400, "the request exceeds the available context size"), Reason.CONTEXT_FULL, "context size"),
        (
            Reply([{"error": {"message": "The input token count (9) exceeds the maximum (8)"}}], 400),
            Reason.CONTEXT_FULL,
            "token count",
        ),
        (error(400, "max_tokens is too large: 9. The context length is 8"), Reason.UNAVAILABLE, "too large"),
        (error(400, "Your request exceeded model token limit: 262144"), Reason.CONTEXT_FULL, "262144"),
        (error(400, "Range of input length should be [1, 30720]"), Reason.CONTEXT_FULL, "30720"),
        (error(422, "`inputs` tokens + `max_new_tokens` must be <= 4096"), Reason.CONTEXT_FULL, "4096"),
        (too_many_tokens(messages=4000, completion=500), Reason.CONTEXT_FULL, "4500"),
        (too_many_tokens(messages=300, completion=8192), Reason.UNAVAILABLE, "8492"),
        (
            error(400, "'max_tokens' is too large: 500. This model's maximum context length is 4096 tokens"),
            Reason.CONTEXT_FULL,
            "4096",
        ),
        (error(413, "Request too large on tokens per minute (TPM): Limit 6000"), Reason.UNAVAILABLE, "TPM"),
        (error(400, "`temperature` is deprecated for this model."), Reason.UNAVAILABLE, "temperature"),
        (error(400, "anthropic-workspace-id is required"), Reason.UNAVAILABLE, "workspace-id"),
        (error(400, '"auto" tool choice requires --enable-auto-tool-choice'), Reason.UNAVAILABLE, "auto"),
        (error(418, "Something that nobody foresaw"), Reason.UNAVAILABLE, "nobody foresaw"),
        (
            error(
                400, "Provider returned error", metadata={"raw": '{"error": {"message": "No such thing"}}'}
            ),
            Reason.UNAVAILABLE,
            "Provider returned error: No such thing",
        ),
    ],
)
async def test_a_refused_request_ends_only_its_attempt(bench, reply, reason, says):
    b = bench("systemone", reply, system_one)
    ended = await ending(b)
    assert (ended.reason, len(b.requests), b.calls[0].cost_usd) == (reason, 1, 0)
    assert says in ended.detail
    assert await b.decide()


async def test_a_rejection_that_repeats_stops_the_model(bench):
    odd = error(400, "No such setting")
    b = bench("systemone", odd, odd, system_one, odd)
    assert not any(isinstance(ended, ModelDown) for ended in [await ending(b), await ending(b)])
    assert await b.decide()
    endings = [await ending(b) for _ in range(5)]
    assert [isinstance(ended, ModelDown) for ended in endings] == [False, False, True, True, True]
    assert "No such setting" in endings[-1].detail and len(b.requests) == 6


@pytest.mark.parametrize(
    ("reply", "cost"),
    [
        (error(524), None),
        (Reply(None), None),
        (Reply(b"not gzip", headers={"content-encoding": "gzip"}), None),
        (Reply({"error": "it broke"}), 0),
        (cloudflare(200, 5006, "Bad input"), 0),
    ],
)
async def test_a_request_without_an_answer_gets_three_tries(bench, waits, reply, cost):
    b = bench("systemone", reply, reply, system_one, reply, price={"input": 1, "output": 1})
    assert await b.decide()
    assert [call.error is None for call in b.calls] == [False, False, True]
    assert [call.cost_usd for call in b.calls[:2]] == [cost, cost]
    assert 0.5 <= waits[0] < waits[1] < 2

    ended = await ending(b)
    assert ended.reason is Reason.UNAVAILABLE and not isinstance(ended, ModelDown)
    assert len(b.requests) == len(b.calls) == 6


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        *((error(status), 300) for status in (408, 429, 503, 529)),
        (Reply(b"<html>Bad gateway</html>", 502), 300),
        (cloudflare(429, 3040, "Capacity temporarily exceeded"), 300),
        (error(200, "Provider returned error", code=502), 300),
        (Reply({"choices": [{"finish_reason": "error", "error": {"code": 503, "message": "Gone"}}]}), 300),
        (Reply({"error": {"type": "overloaded_error", "message": "Later"}}), 300),
        (error(402, "Too much in flight", headers={"retry-after": "0"}), 300),
        (error(500), 60),
    ],
)
async def test_a_busy_server_is_waited_for_and_then_given_up(bench, waits, reply, seconds):
    b = bench("systemone", *[reply] * 6, system_one, reply)
    assert await b.decide()
    assert [call.cost_usd for call in b.calls[:6]] == [0] * 6

    waits.clear()
    assert isinstance(await ending(b), ModelDown)
    assert seconds <= sum(waits) < seconds + 21 and len(waits) < 25


async def test_retry_seconds_bounds_the_wait(bench, waits):
    ended = await ending(bench("systemone", error(529), retry_seconds=0))
    assert "no answer in 3 tries" in ended.detail and not isinstance(ended, ModelDown)


async def test_geminis_wait_hint_is_in_the_body(bench, waits):
    said = [{"error": {"code": 429, "message": "Slow down", "details": [{"retryDelay": "20s"}]}}]
    await bench("systemone", Reply(said, 429), system_one).decide()
    assert waits == [20]


async def test_a_query_stays_at_the_end_of_the_address(bench):
    b = bench("systemone", system_one, path="/deployments/x?api-version=2024-10-21")
    await b.decide()
    assert b.requests[0].path == "/deployments/x/v1/systemone?api-version=2024-10-21"


@pytest.mark.parametrize(
    ("headers", "low", "high"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, 1.5, 1.5),
        ({"retry-after": "9"}, 9, 9),
        ({"retry-after": "86400"}, 60, 60),
        ({"retry-after": formatdate(time.time() + 86400, usegmt=True)}, 60, 60),
        ({"retry-after": formatdate(0, usegmt=True)}, 0, 0),
        ({"retry-after": "soon", "retry-after-ms": "NaN"}, 0.5, 0.75),
    ],
)
async def test_wait_hints(bench, waits, headers, low, high):
    await bench("systemone", error(429, headers=headers), system_one).decide()
    assert len(waits) == 1 and low <= waits[0] <= high


async def test_waiting_is_set_aside_and_is_no_part_of_a_calls_time(bench):
    b = bench("systemone", error(429, headers={"retry-after-ms": "300"}), system_one)
    started = time.monotonic()
    await b.decide()
    assert b.aside_seconds >= 0.3
    assert b.aside_seconds + sum(call.seconds for call in b.calls) <= time.monotonic() - started


async def test_nobody_listening(bench, waits):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        b = bench("systemone", {}, base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
        assert (await ending(b)).reason is Reason.UNAVAILABLE
    assert [(call.reply, call.cost_usd) for call in b.calls] == [(None, 0)] * 3


async def test_a_dripping_server_is_cut_off(bench, waits):
    def drip():
        while not b.server.closing.wait(0.01):
            yield b" "

    b = bench("systemone", lambda _: Reply(drip()), timeout_seconds=0.1)
    assert "no whole reply in 0.1 s" in (await ending(b)).detail


async def test_an_endless_reply_is_cut_off(bench):
    b = bench("systemone", Reply(repeat(b" " * 2**20)))
    ended = await ending(b)
    assert (ended.reason, len(b.calls)) == (Reason.UNAVAILABLE, 1)
    assert b.calls[0].cost_usd is None


async def test_a_cancelled_request_is_recorded_and_frees_its_slot(bench):
    arrived = threading.Event()

    def hang(_):
        arrived.set()
        b.server.closing.wait()

    b = bench("systemone", hang, system_one, concurrency=1)
    asking = asyncio.create_task(b.decide())
    await asyncio.to_thread(arrived.wait, 60)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert [(call.request, call.error) for call in b.calls] == [(b.requests[0].body, "cancelled")]
    assert b.calls[0].cost_usd is None
    assert await b.decide()


async def test_a_redirect_is_not_followed(bench, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-test")
    with ModelServer(system_one) as elsewhere:
        b = bench("systemone", Reply(b"", 307, {"location": elsewhere.url}), api_key_env="MY_KEY")
        assert "redirects" in (await ending(b)).detail
    assert elsewhere.requests == []


async def test_the_default_key_stays_away_from_an_own_server(bench, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "sk-test")
    b = bench("systemone", error(401))
    assert "api_key_env" in (await ending(b)).detail
    assert "authorization" not in b.requests[0].headers


@pytest.mark.parametrize("key", ["sk-se\ncret", "sk-se…cret", "sk-secret" + "x" * 400])
async def test_no_message_quotes_the_key(bench, monkeypatch, key):
    monkeypatch.setenv("MY_KEY", key)
    ended = await ending(bench("systemone", error(401, f"Incorrect key: {key}"), api_key_env="MY_KEY"))
    assert "MY_KEY" in ended.detail and "sk-se" not in ended.detail


@pytest.mark.parametrize("status", [400, 200])
async def test_a_broken_tool_call_that_the_server_withholds_is_the_models_turn(bench, status):
    said = {
        "message": "Failed to call a function.",
        "type": "invalid_request_error",
        "code": "tool_use_failed",
    }
    b = bench("openai", *[Reply({"error": said}, status)] * 4, price={"input": 1, "output": 1})
    for _ in range(4):  # Three refusals in a row would put the model down.
        (call,) = (await b.model.chat(conversation())).calls
        assert (call.name, call.arguments) == ("bash", None)
    assert [call.cost_usd for call in b.calls] == [None] * 4
