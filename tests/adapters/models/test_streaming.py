"""A streamed reply is read as the same reply in plain JSON would be."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepscope.log.outcomes import Reason
from stepscope_adapters.models.streaming import ChatCompletionStream, MessageStream, ResponseStream
from support.chatting import SAYS, conversation, every_api, reason, thinks
from support.model_server import Reply, streamed
from support.streams import event, stream_of

ASSEMBLERS = {"openai": ChatCompletionStream, "openai-responses": ResponseStream, "anthropic": MessageStream}


def events_of(reply):
    return [json.loads(piece.partition(b"data: ")[2]) for piece in stream_of(reply) if b"[DONE]" not in piece]


def message_of(*deltas):
    stream = ChatCompletionStream()
    for delta in deltas:
        stream.add({"choices": [{"index": 0, "delta": delta}]})
    return stream.reply()["choices"][0]["message"]


@every_api
async def test_a_stream_and_plain_json_give_the_same_message_and_record(bench, api):
    reply = thinks(api, "Look first.", "Gr\u00fc\u00dfe \U0001f33f\n\ndata: x", bash="echo '\"{'")
    b = bench(api, reply, Reply(reply), price={"input": 1, "output": 10})
    from_stream, from_json = [await b.model.chat(conversation()) for _ in range(2)]
    assert from_stream == from_json
    assert [(json.loads(c.reply), c.reasoning, c.cost_usd) for c in b.calls] == [
        (reply, "Look first.", pytest.approx(0.002))
    ] * 2
    assert b.requests[0].json["stream"] is True


ODD_STREAMS = {
    "CRLF": lambda events, _: streamed(events.replace(b"\n", b"\r\n")),
    "comments": lambda events, _: streamed(b": busy\n\n" + events.replace(b"\n\n", b"\n\n: busy\n\n")),
    "no space": lambda events, _: streamed(events.replace(b"data: ", b"data:")),
    "no DONE": lambda events, _: streamed(events.replace(b"data: [DONE]", b"").rstrip()),
    "byte by byte": lambda events, _: streamed(bytes([byte]) for byte in events),
    "several lines": lambda events, _: streamed(events.replace(b', "', b',\r\ndata: "')),
    "several lines, called JSON": lambda events, _: Reply(events.replace(b"data: {", b"data: {\ndata:")),
    "no blank lines": lambda events, _: streamed(events.replace(b"\n\n", b"\n")),
    "no blank lines, and plain data": lambda events, _: streamed(
        b"data: ping\n" + events.replace(b"\n\n", b"\n")
    ),
    "called JSON": lambda events, _: Reply(events),
    "JSON called a stream": lambda _, reply: streamed(json.dumps(reply, indent=1).encode()),
}


@every_api
@pytest.mark.parametrize("odd", ODD_STREAMS)
async def test_a_stream_as_other_servers_frame_it_gives_the_same_record(bench, api, odd):
    reply = thinks(api, "Look first.", "Gr\u00fc\u00dfe", bash="ls")
    b = bench(api, ODD_STREAMS[odd](b"".join(stream_of(reply)), reply), price={"input": 1, "output": 10})
    await b.model.chat(conversation())
    assert [(json.loads(call.reply), call.cost_usd) for call in b.calls] == [(reply, pytest.approx(0.002))]


def test_a_count_of_zero_at_the_end_of_claudes_stream_keeps_the_input_paid():
    stream = MessageStream()
    stream.add({"type": "message_start", "message": {"usage": {"input_tokens": 900, "output_tokens": 1}}})
    stream.add({"type": "message_delta", "delta": {}, "usage": {"input_tokens": 0, "output_tokens": 7}})
    assert stream.reply()["usage"] == {"input_tokens": 900, "output_tokens": 7}


@every_api
def test_reasoning_text_and_calls_are_shown_as_they_come(api):
    stream = ASSEMBLERS[api]()
    shown = [stream.add(each) for each in events_of(thinks(api, "Look first.", "Looking.", bash="ls"))]
    assert "".join(shown) == 'Look first.\nLooking.\n{"command": "ls"}'
    assert len(list(filter(None, shown))) == 6


@every_api
async def test_a_stream_that_breaks_off_is_asked_for_again(bench, api):
    pieces = stream_of(SAYS[api]("I will now"))
    cut = pieces[: next(n for n, piece in enumerate(pieces) if b"l now" in piece) + 1]
    said = await bench(api, streamed(b"".join(cut)), SAYS[api](bash="ls")).model.chat(conversation())
    assert (said.text, len(said.calls)) == ("", 1)


@pytest.mark.parametrize(
    ("api", "failure"),
    [
        ("openai", {"error": {"message": "The prompt is too long", "code": 400}}),
        ("openai-responses", {"type": "error", "code": "context_length_exceeded", "message": "No."}),
        (
            "anthropic",
            {"type": "error", "error": {"type": "invalid_request_error", "message": "prompt is too long"}},
        ),
    ],
)
async def test_an_error_inside_a_stream_is_read_like_any_other(bench, api, failure):
    b = bench(api, streamed(b"".join([*stream_of(SAYS[api]("I will now"))[:3], event(failure)])))
    assert await reason(b.model.chat(conversation())) is Reason.CONTEXT_FULL


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_geminis_calls_share_an_index_and_keep_their_signature(index):
    calls = [
        {"id": "a", "type": "function", "function": {"name": "bash", "arguments": "{}"}},
        {"id": "b", "type": "function", "function": {"name": "bash", "arguments": '{"n": 2}'}},
    ]
    calls[0]["extra_content"] = {"google": {"thought_signature": "c2lnbmVk"}}
    assert message_of(*({"tool_calls": [call | index]} for call in calls))["tool_calls"] == calls


def test_calls_whose_pieces_alternate_stay_apart():
    opening = [{"index": n, "id": f"call_{n}", "function": {"name": "bash"}} for n in (0, 1)]
    pieces = [
        {"index": n, "id": "", "function": {"name": None, "arguments": t}} for t in "{}" for n in (0, 1)
    ]
    calls = message_of(*({"tool_calls": [piece]} for piece in opening + pieces))["tool_calls"]
    assert [(call["id"], call["function"]) for call in calls] == [
        (f"call_{n}", {"name": "bash", "arguments": "{}"}) for n in (0, 1)
    ]


def test_openrouters_reasoning_is_joined_under_its_signature():
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "c2VhbGVk"}
    pieces = [text | {"text": "Look "}, text | {"text": "first."}, text | {"signature": "c2ln"}, sealed]
    details = message_of(*({"reasoning_details": [piece]} for piece in pieces))["reasoning_details"]
    assert details == [text | {"text": "Look first.", "signature": "c2ln"}, sealed]


def places(value, path=()):
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, part in parts:
        yield (*path, step)
        yield from places(part, (*path, step))


@every_api
@settings(max_examples=150, derandomize=True, deadline=None)
@given(data=st.data())
def test_no_value_in_an_event_breaks_an_assembler(api, data):
    events = events_of(thinks(api, "Look first.", "Looking.", bash="ls"))
    *path, last = data.draw(st.sampled_from([place for place in places(events) if len(place) > 1]))
    holder = events
    for step in path:
        holder = holder[step]
    holder[last] = data.draw(st.sampled_from([None, True, -1, 1.5, "", "x", [], [None], [[]], {}, {"a": {}}]))
    stream = ASSEMBLERS[api]()
    assert all(isinstance(stream.add(each), str) for each in events)
    assert json.loads(json.dumps(stream.reply())) == stream.reply()
