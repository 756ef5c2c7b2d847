"""A user's own model is called, recorded and priced as a built-in one is."""

import asyncio
import sys
import threading
from contextlib import nullcontext

import pytest

from stepscope import Answer, ChatModel, ChatReply, DecisionModel, Message, Question, Reply, Tool, ToolCall
from stepscope.errors import StopAttempt
from stepscope.log.outcomes import Reason
from stepscope.models.base import CallListener, Conversation, ModelContext
from stepscope.models.plugin_calls import new_model
from stepscope.models.services import Services
from stepscope.suite.model_api import config_for

ASKED = {"label": Question({}, {"a": "A", "b": "B"})}
PRICE = {"input": 10, "output": 100, "cache_read": 1}


class Masking(CallListener):
    def without_secrets(self, request):
        return request.replace(b"hunter2", b"{{password}}")


def model_of(api, **keys):
    calls, config = [], config_for({"api": api, **keys})
    return new_model(ModelContext("m", config, None, Services(), calls.append, nullcontext, Masking())), calls


@pytest.mark.parametrize(
    ("keys", "used", "cost"),
    [
        ({"price": PRICE, "usd_per_hour": 1}, {"cost_usd": 0.5}, (0.5, "provider")),
        ({"price": PRICE}, {"input_tokens": 1000, "output_tokens": 100}, (0.02, "suite price")),
        (
            {"price": PRICE},
            {"input_tokens": 1000, "cache_read_tokens": 1000, "output_tokens": 0},
            (0.001, "suite price"),
        ),
        ({"price": {"input": 0, "output": 0}}, {}, (0, "suite price")),
        ({"price": PRICE}, {}, (None, None)),
        ({}, {"input_tokens": 1000}, (None, None)),
    ],
)
async def test_a_call_is_priced_by_the_first_source_that_applies(keys, used, cost):
    model, calls = model_of(lambda state, questions: Reply({}, **used), **keys)
    await model.decide({}, ASKED)
    assert [(call.cost_usd, call.cost_source) for call in calls] == [cost]


@pytest.mark.parametrize("concurrency", [1, 4])
async def test_usd_per_hour_charges_the_time_that_the_model_is_busy_once(concurrency):
    busy, most = [], 0

    async def slow(state, questions):
        nonlocal most
        busy.append(None)
        most = max(most, len(busy))
        await asyncio.sleep(0.1)
        busy.pop()
        return Reply({})

    model, calls = model_of(slow, usd_per_hour=3600, concurrency=concurrency)
    began = asyncio.get_running_loop().time()
    await asyncio.gather(*(model.decide({}, ASKED) for _ in range(4)))
    assert (
        0.39 / concurrency
        <= sum(call.cost_usd for call in calls)
        <= asyncio.get_running_loop().time() - began
    )
    assert most == concurrency and {call.cost_source for call in calls} == {"estimate from usd_per_hour"}


class Documented(DecisionModel):
    def __init__(self, *given):
        super().__init__(*given)
        self.config = self.params["says"]

    async def choose(self, state, questions):
        return Reply({"label": Answer(self.config)})


class Plain(DecisionModel):
    def __init__(self):
        self.context = self.params.pop("says")

    def choose(self, state, questions):
        return Reply({"label": Answer(self.context)})


class Shared(DecisionModel):
    async def choose(self, state, questions):
        return Reply({"label": Answer(self.params["says"])})


def function(state, questions, params):
    return Reply({"label": Answer(params["says"])})


@pytest.mark.parametrize("api", [Documented, Plain, Shared(), function])
async def test_every_form_of_a_model_gets_its_params_in_each_attempt(api):
    first, _ = model_of(api, params={"says": "b"})
    for model in (first, new_model(first.context)):
        assert await model.decide({}, ASKED) == {"label": Answer("b")}


async def test_a_function_that_blocks_holds_up_nothing_and_can_be_given_up():
    released = threading.Event()
    model, calls = model_of(lambda state, questions: released.wait())
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(model.decide({}, ASKED), 0.05)
    released.set()
    assert [(call.error, call.cost_usd) for call in calls] == [("CancelledError", None)]


@pytest.mark.parametrize(
    "api", [lambda state, questions: sys.exit(1), lambda state, questions: next(iter(()))]
)
async def test_exceptions_that_asyncio_treats_apart_are_plain_errors(api):
    with pytest.raises(RuntimeError, match=r"sys\.exit\(1\)|StopIteration"):
        await asyncio.create_task(model_of(api)[0].decide({}, ASKED))


async def test_a_chat_model_gets_a_copy_of_the_conversation_without_its_secrets():
    call, seen = ToolCall("1", "bash", {"command": "cat password"}), []

    class Chatty(ChatModel):
        async def chat(self, messages, tools):
            seen.extend([*messages, *tools])
            messages.clear()
            return ChatReply("Again.", [call])

    said = [
        Message("user", "Go."),
        Message("assistant", "", (call,)),
        Message("tool", "hunter2", answers="1"),
    ]
    conversation = Conversation("Be brief.", [Tool("bash", "A shell", {})], list(said))
    model, calls = model_of(Chatty)
    assert await model.chat(conversation) == Message("assistant", "Again.", (call,))
    masked = Message("tool", "{{password}}", answers="1")
    assert seen == [Message("system", "Be brief."), *said[:2], masked, *conversation.tools]
    assert conversation.messages == said and b"hunter2" not in calls[0].request


async def test_a_turn_that_was_cut_off_is_paid_for_and_is_no_claim():
    model, calls = model_of(lambda messages, tools: ChatReply("I have", cost_usd=1, truncated=True))
    with pytest.raises(StopAttempt) as stopped:
        await model.chat(Conversation("", []))
    assert (stopped.value.reason, calls[0].cost_usd) == (Reason.TRUNCATED, 1)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("Done.", "chat must return a ChatReply, and not a str"),
        (ChatReply(None), "ChatReply.text: "),
        (ChatReply(calls=[ToolCall("1", "bash", "ls")]), "ChatReply.calls.0.arguments: "),
    ],
)
async def test_a_reply_of_the_wrong_shape_is_an_error_on_record(reply, cause):
    model, calls = model_of(lambda messages, tools: reply)
    with pytest.raises(TypeError, match=cause):
        await model.chat(Conversation("", []))
    assert calls[0].error.startswith(cause)
