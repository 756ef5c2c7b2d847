import pytest

from stepscope.attempt.request_scrubber import RequestScrubber
from stepscope.suite.api_keys import MASK, Keys

KEY = "sk-dummy-5f1c9a7e"
START = "wörds → ".encode() * 2000


@pytest.mark.parametrize("written", [KEY, KEY.encode().hex(), "".join(f"\\u{ord(c):04x}" for c in KEY)])
def test_a_key_is_removed_wherever_the_earlier_request_ended_in_it(written):
    scrubber, request = RequestScrubber(Keys([KEY])), START + written.encode() + b" end"
    for cut in range(len(START) - 2, len(START) + len(written)):
        assert scrubber.scrub(request[:cut]) == request[:cut]
        assert scrubber.scrub(request) == START + MASK.encode() + b" end"


def test_a_key_at_the_start_is_removed_from_each_later_request():
    scrubber = RequestScrubber(Keys([KEY]))
    for turns in range(3):
        assert scrubber.scrub(KEY.encode() + START * turns) == MASK.encode() + START * turns


def test_a_key_that_becomes_known_is_sought_in_what_was_clean():
    keys, request = Keys(["sk-dummy-another-1"]), KEY.encode() + START
    scrubber = RequestScrubber(keys)
    assert scrubber.scrub(request) == request
    keys.add([KEY])
    assert scrubber.scrub(request) == MASK.encode() + START
