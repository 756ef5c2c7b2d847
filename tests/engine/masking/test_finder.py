"""Known values are found in any usual encoding, and a removed key can be put back."""

import base64
import html
import json
from itertools import pairwise
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepscope.errors import BadInput
from stepscope.log import events as ev
from stepscope.masking.finder import Finder, Pieces
from stepscope.masking.passwords import MASK, Passwords
from stepscope.suite import api_keys
from stepscope.suite.schema import Suite

PASSWORD = 'p@ss "wörd" <&> 77'


def keys_of(monkeypatch, key, goal="Go"):
    monkeypatch.setenv("DUMMY", key)
    task = {"id": "t", "kind": "browser", "url": "http://shop.test/", "goal": goal}
    model = {"api": "openai", "model": "m", "api_key_env": "DUMMY"}
    return api_keys.Keys.of(Suite.model_validate({"name": "s", "models": {"m": model}, "tasks": [task]}))


@pytest.mark.parametrize(
    "encode",
    [
        str,
        str.upper,
        quote,
        quote_plus,
        html.escape,
        lambda text: quote(quote(text)),
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
        lambda text: base64.b64encode(text.encode()).decode(),
        lambda text: text.encode().hex(),
    ],
)
def test_a_password_is_masked_in_any_usual_encoding(encode):
    assert Passwords([PASSWORD]).masked(f"before {encode(PASSWORD)} after") == f"before {MASK} after"
    assert not Passwords([PASSWORD]).found_in(encode(PASSWORD.replace("ss", "zz")))


@pytest.mark.parametrize(
    ("value", "typed"),
    [
        ("p@ssw0rd", "cEBzc3cwcmQ"),
        ("p@ssw0rd", "7040737377307264"),
        ("p@ssw0rd", "p%40ssw0rd"),
        ("p@ssw0rd", "%70%40%73%73"),
        ("p@ssw0rd", "p&commat;ss"),
        ("p@ssw0rd", r"\u0070\u0040ss"),
        ("4711", "%34%37%31%3"),
        ("47110", "4711"),
    ],
)
def test_no_start_of_an_encoded_value_counts_as_finished(value, typed):
    finder = Finder([value])
    assert {finder.unfinished_from(f"so {typed[:end]}") for end in range(len(typed) + 1)} == {3}
    assert finder.unfinished_from(plain := "so 5% & up!") == len(plain)


def test_a_credential_in_any_url_is_masked_but_code_is_not():
    real = 'https://ada:{}@git.test/repo <a href="/next?page=2&amp;access_token={}">'
    assert Passwords([]).masked(real.format("dummy-pw-77", "dummy-token-1234")) == real.format(MASK, MASK)
    code = "https://user:password@host/?token={token_number_1}&order=123456789012;token=read_token_v2_now()"
    assert Passwords([]).masked(code) == code


def test_a_short_password_leaves_json_and_longer_words_whole():
    content = b'{"1234": 1234, "id": "1234", "text": "pin 1234, order 51234"}'
    masked = json.loads(Passwords(["1234"]).masked_content(content))
    assert masked == {"1234": 1234, "id": "1234", "text": f"pin {MASK}, order 51234"}


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from(["sk-dummy-0123456789", "Bearer abc-123", PASSWORD]), st.sets(st.integers(0, 70)))
def test_no_streamed_piece_holds_a_part_of_a_value(value, cuts):
    text = f"I read {value} and\n{value}, and so on and on and on "
    pieces, passwords = Pieces(), Passwords([value])
    parts = [text[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    passed = [pieces.add(part, passwords.finder) for part in parts]
    assert "".join(map(passwords.masked, passed)).startswith(f"I read {MASK} and\n{MASK}, and so")


def test_a_stream_without_secrets_is_not_held_back():
    assert Pieces().add("half a wo", Finder([])) == "half a wo"


def test_a_removed_key_is_put_back_only_if_it_is_the_same(monkeypatch):
    text = "sent sk-dummy/0123 as sk-dummy%2F0123, and [key removed] was there before"
    event = keys_of(monkeypatch, "sk-dummy/0123").scrub_event(ev.Noticed(text=text))
    assert "dummy" not in event.model_dump_json()
    assert api_keys.restored(event.text, event.removed, lambda name: "sk-dummy/0123") == text
    with pytest.raises(BadInput, match="DUMMY"):
        api_keys.restored(event.text, event.removed, lambda name: "sk-other-0123")


@pytest.mark.parametrize(("key", "goal"), [("placeholder", "Go"), ("strawberry", "Buy a strawberry")])
def test_a_word_that_stands_in_for_a_key_is_no_secret(monkeypatch, key, goal):
    assert keys_of(monkeypatch, key, goal).scrub_text(key) == key


def test_the_token_in_a_passed_webhook_is_removed_and_can_be_put_back(monkeypatch):
    address = "https://hooks.test/services/T01/Dummy7token9in2the4path"
    monkeypatch.setenv("WEBHOOK_URL", address)
    model = {"api": "command", "command": "env", "pass_env": ["WEBHOOK_URL"]}
    task = {"id": "t", "kind": "artifact", "prompt": "p", "features": {"f": ["f"]}, "pass_score": 1}
    found = api_keys.Keys.of(Suite.model_validate({"name": "s", "models": {"m": model}, "tasks": [task]}))
    event = found.scrub_event(ev.Noticed(text=address))
    assert event.text == "https://hooks.test/services/T01/[key removed]"
    assert api_keys.restored(event.text, event.removed, lambda name: address) == address
