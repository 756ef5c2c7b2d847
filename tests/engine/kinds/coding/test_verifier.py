"""Reading a verifier's opinion from its reply."""

import pytest

from stepscope.kinds.coding.verifier import opinion_in


@pytest.mark.parametrize(
    ("reply", "opinion"),
    [
        ("Fine.\nVerdict: PASS", "PASS"),
        ("**Verdict:** fail.", "FAIL"),
        ("Verdict: FAIL - odd numbers are rounded", "FAIL"),
        ("Verdict: PASS\nOn second thought:\nVerdict: FAIL\n", "FAIL"),
        ("I would write Verdict: PASS if it worked, but it does not", None),
        ("I cannot give Verdict: PASS, since odd numbers fail", None),
        ("1. Verdict: PASS\n2. **Verdict: FAIL, since mul adds.**", "FAIL"),
        ("I cannot give `Verdict: PASS`.", None),
        ("Verdict: PASS, but only for even numbers", None),
        ("All five hold. Final verdict: PASS", "PASS"),
        ("## Verdict: PASS ✅\r\n", "PASS"),
        ("Verdict: PASSABLE", None),
        ("All tests PASS", None),
    ],
)
def test_verdict_lines(reply, opinion):
    assert opinion_in(reply) == opinion
