import random

from stepscope.attempt.conversations import Conversations

RULES = b"Rules. " * 1000


def stored_bytes(requests):
    """How much is stored of them, having checked that each can be joined again."""
    conversations, latest, size = Conversations(), {}, 0
    for request in requests:
        part = conversations.add(request)
        whole = latest.get(part.conversation, b"")[: part.continues] + part.request.data
        assert whole == request
        latest[part.conversation], size = whole, size + len(part.request.data)
    return size


def interleaved(agents, turns):
    dice, histories = random.Random(1), [RULES] * agents
    for _ in range(agents * turns):
        who = dice.randrange(agents)
        histories[who] += b'{"role":"assistant","content":"%s"},' % dice.randbytes(1000).hex().encode()
        yield histories[who] + b'],"stream":true}'


def test_conversations_side_by_side_each_cost_what_is_new_in_them():
    requests = list(interleaved(agents=8, turns=40))
    assert stored_bytes(requests) < 1.2 * (8 * len(RULES) + 2050 * len(requests))


def test_more_conversations_than_are_kept_can_still_be_joined():
    requests = list(interleaved(agents=50, turns=3))
    assert stored_bytes(requests) < sum(map(len, requests))


def test_requests_without_a_history_share_their_start():
    assert stored_bytes(RULES + bytes([n]) * 5000 for n in range(50)) == len(RULES) + 50 * 5000
