"""A server that reads only a part of a request, and does not say so."""

import pytest

from stepscope.errors import StopAttempt
from stepscope.log.outcomes import Reason
from stepscope.models.base import Message, Question
from support.chatting import SAYS, conversation, every_api
from support.model_server import system_one


def counting(api, counts):
    counts = iter(counts)

    def script(request):
        usage = {"prompt_tokens" if api == "openai" else "input_tokens": next(counts)}
        if api == "systemone":
            return system_one(request, usage=usage)
        return SAYS[api]('{"next": "a"}', bash="cat log", usage=usage)

    return script


async def noticed_at(b, asks):
    """The number of the request at which the loss is noticed, or None."""
    try:
        await asks
    except StopAttempt as ended:
        assert ended.reason is Reason.CONTEXT_DROPPED
        assert "OLLAMA_CONTEXT_LENGTH" in ended.detail
        return len(b.calls)
    return None


async def converse(b, turns, output, told_after=None):
    talk = conversation()
    for turn in range(1, turns + 1):
        said = await b.model.chat(talk)
        talk.messages += [said, Message("tool", "x" * output, answers=said.calls[0].id)]
        if turn == told_after:
            talk.messages.append(Message("user", "Go on."))


@every_api
async def test_a_count_that_stops_rising_while_the_conversation_grows_is_noticed(bench, api):
    b = bench(api, counting(api, [1000, 4000, 4000]))
    assert await noticed_at(b, converse(b, 3, 12_000)) == 3


@pytest.mark.parametrize(
    ("counts", "output", "told_after", "expected"),
    [
        ([1000, 3900, 3100], 12_000, None, 3),
        ([1000, 4000, 4000, 3990, 4000], 400, None, 5),
        ([1000, 1001, 1002, 1003], 12_000, None, None),
        ([1000, 1000, 1000, 1000], 12_000, None, None),
        ([1000, 4000, 0, None], 12_000, None, None),
        ([1000, 9000, 5000, 8000], 12_000, 2, None),
        ([1000, 4000, 4000, 4000], 12_000, 2, 4),
    ],
)
async def test_which_counts_show_a_loss(bench, counts, output, told_after, expected):
    b = bench("openai", counting("openai", counts))
    assert await noticed_at(b, converse(b, len(counts), output, told_after)) == expected


async def decide(b, sizes):
    for size in sizes:
        await b.model.decide({"text": "x" * size}, {"next": Question({}, {"a": "Yes", "b": "No"})})


@pytest.mark.parametrize("api", ["systemone", "openai"])
@pytest.mark.parametrize(
    ("counts", "sizes", "keys", "expected"),
    [
        ([4096, 500, 4096, 900, 4096], [30_000, 2000, 20_000, 3600, 17_000], {}, 5),
        ([500, 4096, 4096, 4096], [2000, 16_000, 16_100, 16_200], {}, None),
        ([500, 4096, 4096, 4096], [2000, 12_000, 16_000, 16_000], {}, None),
        ([5000, 4096, 4096, 4096], [20_000, 12_000, 14_000, 16_000], {}, None),
        ([1000, 1000, 1000, 1000], [2000, 12_000, 14_000, 16_000], {}, None),
        ([500, 4096, 4096, 4096], [2000, 12_000, 14_000, 16_000], {"max_bytes": 20_000}, None),
    ],
)
async def test_decisions_of_many_sizes_at_one_highest_count_were_cut(
    bench, api, counts, sizes, keys, expected
):
    b = bench(api, counting(api, counts), **keys)
    assert await noticed_at(b, decide(b, sizes)) == expected
