"""Moves and key names, as people write them."""

import pytest
from pydantic import ValidationError

from stepscope.kinds.browser.keys import keys_named_in
from stepscope.kinds.browser.move import Move


@pytest.mark.parametrize(
    ("written", "key"),
    [
        *(("esc", "Escape"), ("Ctrl + A", "Control+a"), ("select all", "Control+a"), (" ", "Space")),
        *(("shift+ctrl+Left", "Control+Shift+ArrowLeft"), ("Ctrl++", "Control++"), ("G", "G")),
    ],
)
def test_a_key_gets_its_usual_name(written, key):
    assert Move(key=written).key == key


def test_only_what_is_plainly_a_key_is_found_in_a_text():
    text = "Press Delete, then Ctrl+S. Press the Esc key to escape room F2, or shift + work."
    assert keys_named_in(text) == ["Control+s", "Escape"]


@pytest.mark.parametrize(
    ("move", "why"),
    [
        ({"key": "Escap"}, "is no key"),
        ({"key": "a+b"}, "is no key"),
        ({"key": ""}, "is no key"),
        ({"drag": "Card"}, "is required with drag"),
        ({"click": "Card", "to": "Done"}, "goes only with drag"),
        ({"click": "Card", "key": "Tab"}, "exactly one"),
    ],
)
def test_a_move_that_cannot_be_made_is_refused(move, why):
    with pytest.raises(ValidationError, match=why):
        Move(**move)
