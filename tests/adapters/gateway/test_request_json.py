import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepscope.data import to_json
from stepscope_adapters.gateway.request_json import RequestJson

ODD = [
    '"é → \\u0000\\n\\ud83d\\ude00"',
    '"half \\ud83d"',
    "1e-7",
    "1.0",
    "9" * 40,
    "NaN",
    "[" * 300 + "]" * 300,
]


@pytest.mark.parametrize("value", ODD)
def test_it_gives_the_values_that_python_does(value):
    requests = RequestJson()
    for data in (f'{{"x": {value}}}'.encode(), f' {{"x" : [ 1, {value} ], "y": []}} '.encode()):
        assert repr(read := requests.read(data)) == repr(json.loads(data))
        assert repr(json.loads(requests.write(read))) == repr(json.loads(to_json(read)))


@pytest.mark.parametrize("data", [b"", b"[]", b'{"x": [1,]}', b'{"x": "\xff"}', b'{"x":' + b"[" * 100_000])
def test_what_is_no_object_is_refused(data):
    assert RequestJson().read(data) is None


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from([1, 12, "é", {"role": "user"}, [True]]), max_size=4), max_size=6))
def test_no_request_gets_a_part_of_another(conversations):
    requests, sent = RequestJson(), [{"model": "m", "messages": each} for each in conversations]
    read = []
    for body in sent:
        read.append(requests.read(json.dumps(body).encode()))
        assert requests.write(read[-1]) == to_json(body)
    assert [requests.write(body) for body in read] == list(map(to_json, sent))
