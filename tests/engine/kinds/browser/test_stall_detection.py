"""When a browser attempt counts as stuck."""

import pytest

from stepscope.errors import StopAttempt
from stepscope.kinds.browser.page import Action, Page
from stepscope.kinds.browser.stall_detection import StallDetector


def walk(titles, operation="CLICK"):
    progress, pages = StallDetector(), [Page(url="", title=title, text="", elements=[]) for title in titles]
    for n in range(1, len(pages)):
        progress.after_action(pages[n - 1], Action(operation=operation), pages[n])


@pytest.mark.parametrize(("titles", "cause"), [("aaaa", "changed nothing"), ("abcabcabca", "same pages")])
def test_getting_nowhere_is_stuck(titles, cause):
    with pytest.raises(StopAttempt, match=cause):
        walk(titles)


def test_returning_to_a_list_and_waiting_are_not_stuck():
    walk("abacadaeafa")
    walk("aaabbbccc")
    walk("aaaaaa", "WAIT")
    with pytest.raises(StopAttempt):
        walk("abacadadadad")


def test_a_repeated_refusal_is_stuck():
    progress = StallDetector()
    progress.after_refusal("not allowed")
    progress.after_refusal("not allowed")
    with pytest.raises(StopAttempt, match="refused"):
        progress.after_refusal("not allowed")
