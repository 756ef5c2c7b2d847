import json

import pytest

from stepscope.data import from_large_json, to_json, to_large_json


@pytest.mark.parametrize(
    "value",
    ['"é → \\u0000\\n\\ud83d\\ude00"', '"half \\ud83d"', "1e-7", "1.0", "9" * 40, "[" * 300 + "]" * 300],
)
def test_the_fast_functions_give_the_same_values(value):
    data = f'{{"x": {value}}}'.encode()
    assert repr(read := from_large_json(data)) == repr(json.loads(data))
    assert repr(json.loads(to_large_json(read))) == repr(json.loads(to_json(read)))
