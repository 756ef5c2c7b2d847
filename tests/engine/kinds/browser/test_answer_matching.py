"""Which answers count as the accepted one."""

import pytest

from stepscope.kinds.browser.answer_matching import matches

SAME = [
    ("  red\n PLUM. ", "Red plum"),
    ('"Straße"', "STRASSE"),
    ("$1,234.50", "1234.5"),
    ("1.234,50 €", "€1234.5"),
    ("1\u202f234,5", "1'234.50"),
    ("1.234.567", "1234567"),
    ("12,5", "12.50"),
    ("\u2212$5", "-5.0"),
    ("50 %", "50"),
    (".5", "0.50"),
    ("1e3", "1,000"),
    ("1,200.0 kg", "1200kg"),
    ("1 234,50 EUR", "1,234.5 eur"),
    ("a,b", "A, B"),
    ("\uff14\uff12", "42"),
]
DIFFERENT = [
    ("", "0"),
    ("5", "-5"),
    ("$5", "€5"),
    ("5 million", "5"),
    ("1,234", "1.234"),
    ("12.5", "125"),
    ("02134", "2134"),
    ("1.10.2", "1.1.2"),
    ("1, 2", "12"),
    ("1 2", "12"),
    ("4, 5 or 6", "5"),
    ("not plum", "plum"),
    ("C", "C++"),
    ("12345678901234567890123456789012", "12345678901234567890123456789013"),
]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_case_space_and_number_format_do_not_count(one, other):
    assert matches(one, other) and matches(other, one)


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_another_value_does(one, other):
    assert not matches(one, other) and not matches(other, one)


def test_a_last_zero_counts_in_a_version():
    assert not matches("3.1", "3.10", "Say which Python version it needs.")
    assert matches("3.10.", "3.10", "Say which Python version it needs.")
    assert matches("3.1", "3.10", "Say what it costs.")
