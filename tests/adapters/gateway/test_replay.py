"""A fork's gateway answers the official SDKs from the origin's record, and then goes on live."""

import asyncio
import threading
from types import SimpleNamespace

import openai
import pytest

from stepscope.errors import BadInput, Fault
from stepscope.log import events as ev
from stepscope.runs.agent_fork import with_calls
from support.model_server import anthropic_message, error, openai_chat, openai_response, system_one


def fork_of(origin, step, **more):
    store = SimpleNamespace(output=lambda blob: blob.data, plan=lambda: [origin.attempt.planned])
    return with_calls(ev.Fork(origin="abc", step=step, past=[], state="", **more), store, origin.view)


def user(content):
    return {"role": "user", "content": content}


async def chat(it, history, result, stream):
    calls, asked = it.openai().chat.completions, {"model": "m", "messages": history}
    if stream:
        async with calls.stream(**asked) as events:
            reply = await events.get_final_completion()
    else:
        reply = await calls.create(**asked)
    (use,) = reply.choices[0].message.tool_calls
    function = {"name": use.function.name, "arguments": use.function.arguments}
    said = {"role": "assistant", "tool_calls": [{"id": use.id, "type": "function", "function": function}]}
    return [said, {"role": "tool", "tool_call_id": use.id, "content": result}]


async def responses(it, history, result, stream):
    calls, asked = it.openai().responses, {"model": "m", "input": history}
    if stream:
        async with calls.stream(**asked) as events:
            reply = await events.get_final_response()
    else:
        reply = await calls.create(**asked)
    said = reply.output[-1].model_dump(include={"type", "call_id", "name", "arguments"})
    return [said, {"type": "function_call_output", "call_id": said["call_id"], "output": result}]


async def messages(it, history, result, stream):
    calls, asked = it.anthropic().messages, {"model": "m", "messages": history, "max_tokens": 9}
    if stream:
        async with calls.stream(**asked) as events:
            reply = await events.get_final_message()
    else:
        reply = await calls.create(**asked)
    use = reply.content[-1].model_dump(include={"type", "id", "name", "input"})
    answer = {"type": "tool_result", "tool_use_id": use["id"], "content": result}
    return [{"role": "assistant", "content": [use]}, user([answer])]


async def play(it, turn, *results, stream=False):
    history = [user("Go.")]
    for result in results:
        history += await turn(it, history, result, stream)
    return history


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("api", "turn", "reply", "field"),
    [
        ("openai", chat, openai_chat, "messages"),
        ("openai", responses, openai_response, "input"),
        ("anthropic", messages, anthropic_message, "messages"),
    ],
)
async def test_stored_replies_are_free_and_a_message_keeps_its_place(wired, api, turn, reply, field, stream):
    async with wired(api, *(reply(bash=name) for name in "abc")) as origin:
        then = await play(origin, turn, "1", "2", "3", stream=not stream)
    async with wired(api, reply(bash="x"), reply(bash="y"), fork=fork_of(origin, 3, message="Mind!")) as it:
        now = await play(it, turn, "1", "2", "3", "4", stream=stream)
    assert now[:5] == then[:5]
    assert [target for _, target in it.decisions] == list("abxy")
    assert [step.decided.by for step in it.view.steps] == ["fork", "fork", "model", "model"]
    assert [call.cost_usd for call in it.calls] == [0, 0, 0.012, 0.012]
    assert it.results[:3] == [(1, "a", "1"), (2, "b", "2"), (3, "x", "3")]
    assert not any(step.diverged for step in it.view.steps)
    sent = [request.json[field] for request in it.server.requests]
    assert sent == [[*now[:5], user("Mind!")], [*now[:5], user("Mind!"), *now[5:7]]]

    async with wired(api, reply(bash="z"), fork=fork_of(it, 4)) as again:
        await play(again, turn, "1", "2", "3", "4")
    assert [target for _, target in again.decisions] == list("abxz")
    assert [request.json[field] for request in again.server.requests] == sent[1:]
    assert not any(step.diverged for step in again.view.steps)
    assert [(told.step, told.by) for step in again.view.steps for told in step.told] == [(3, "fork")]


async def test_a_request_that_differs_is_named_once_and_gets_its_reply_all_the_same(wired):
    async with wired("openai", *(openai_chat(bash=name) for name in "abcd")) as origin:
        await play(origin, chat, "took 3 ms", "2", "3", "4")
    async with wired("openai", fork=fork_of(origin, 4)) as it:
        await play(it, chat, "took 5 ms", "2")
        with pytest.raises(Fault, match="ends before step 3, so the fork cannot get to step 4"):
            it.gateway.replay.check_reached()
    async with wired("openai", fork=fork_of(origin, 4)) as it:
        await play(it, chat, "took 5 ms", "2", "3")
        it.gateway.replay.check_reached()
    first, second, third = (step.diverged for step in it.view.steps)
    assert first is None and third is None and not it.server.requests
    assert second.detail.startswith("message 3 of the request has")
    assert second.detail.index("took 5 ms") < second.detail.index("took 3 ms")


async def say(it, text):
    reply = await it.openai(max_retries=0).chat.completions.create(model="m", messages=[user(text)])
    return reply.choices[0].message.content


async def test_calls_made_side_by_side_get_their_own_replies_in_any_order(wired):
    together = threading.Barrier(3)

    def echo(request):
        together.wait(60)
        return openai_chat(request.json["messages"][0]["content"])

    async with wired("openai", echo) as origin:
        asking = []
        for text in "abc":
            asking.append(asyncio.create_task(say(origin, text)))
            await origin.until(lambda: len(origin.server.requests) == len(asking))
        await asyncio.gather(*asking)
    async with wired("openai", openai_chat("live"), fork=fork_of(origin, 3)) as it:
        assert [await say(it, text) for text in "cba"] == ["live", "b", "a"]


async def test_an_error_is_repeated_only_if_the_agent_then_asked_something_else(wired):
    busy, full = error(503, headers={"retry-after-ms": "1"}), error(400, "maximum context length is 9")
    async with wired("openai", busy, openai_chat("a"), full, openai_chat("b"), openai_chat("c")) as origin:
        await say(origin, "first")
        with pytest.raises(openai.BadRequestError):
            await say(origin, "long")
        await say(origin, "short")
        await say(origin, "last")
    async with wired("openai", openai_chat("live"), fork=fork_of(origin, 3, message="Mind!")) as it:
        assert await say(it, "first") == "a"
        with pytest.raises(openai.BadRequestError, match="context length"):
            await say(it, "long")
        assert [await say(it, text) for text in ("short", "last", "more")] == ["b", "live", "live"]
    # This agent keeps no conversation, so the message goes last each time.
    assert it.server.requests[1].json["messages"] == [user("more"), user("Mind!")]
    assert [bool(step.told) for step in it.view.steps] == [False, False, True, False]


async def test_system_one_answers_are_repeated_with_their_probabilities_but_take_no_message(wired):
    async def ask(it):
        questions = {"action": {"type": "choice", "criteria": {"left": "Left", "right": "Right"}}}
        async with it.http("TYPESAFE") as client:
            reply = await client.post("/v1/systemone", json={"state": "x", "questions": questions})
        return reply.json()["answers"]["action"]["choice"]

    async with wired("systemone", lambda request: system_one(request, action="right")) as origin:
        await ask(origin), await ask(origin)
    async with wired("systemone", system_one, fork=fork_of(origin, 2)) as it:
        assert [await ask(it), await ask(it)] == ["right", "left"]
    assert it.view.steps[0].probability == 0.9
    with pytest.raises(BadInput, match="no place for a message"):
        fork_of(origin, 2, message="Mind!")
