import pytest

from stepscope.errors import BadInput
from stepscope_adapters.formats.partial_json import NotJson, content_of, value_of

EVERY_TOKEN = r'{"steps": [true, false, null, NaN, -Infinity, -1.5e+10, "a\"\\\u00e9\n", {"b": []}]}'


def fault_of(text):
    with pytest.raises(NotJson) as raised:
        value_of(text)
    return raised.value


def test_a_cut_at_any_place_is_known_for_a_cut():
    assert [end for end in range(len(EVERY_TOKEN)) if not fault_of(EVERY_TOKEN[:end]).cut_off] == []


@pytest.mark.parametrize(
    "text", ['{"a": oops', '{"a": 1,}', '{"a": "b\nc', '{"a": "\\q', "[1] [", "[1 2", '{"a": 1"}']
)
def test_damage_is_not_taken_for_a_cut(text):
    assert not fault_of(text).cut_off


def test_damage_keeps_the_start_and_names_its_line():
    content = content_of('{"steps": [{"é": 1},\n oops]}')
    assert (content.rows, "line 2" in content.damage) == ([{"steps": [{"é": 1}]}], True)


@pytest.mark.parametrize("text", ["[" * 300, "[" * 300 + "]" * 300, "[" * 300 + "oops", '{"a":' * 100_000])
def test_deep_nesting_is_named_however_the_text_ends(text):
    with pytest.raises(BadInput, match="nested more than 200"):
        value_of(text)


def test_a_line_break_in_a_string_damages_a_document_but_only_one_line_of_many():
    assert content_of('{\n "steps": [{"said": "a\nb"}]}').damage
    content = content_of('{"role": "system", "content": "a\n{"role": "user"}')
    assert (content.rows, content.notes) == ([{"role": "user"}], ["line 1 is not JSON, and was skipped"])


def test_a_line_with_an_endless_number_is_skipped():
    content = content_of('{"a": 1}\n{"a": ' + "9" * 5000 + "}")
    assert (content.rows, content.notes) == ([{"a": 1}], ["line 2 is not JSON, and was skipped"])
