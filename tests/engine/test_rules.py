"""The small pure rules: URL patterns, progress, verdict lines, and the clock."""

import asyncio

import pytest

from stepscope.attempt.clock import Clock
from stepscope.errors import StopAttempt
from stepscope.kinds.browser import grader
from stepscope.kinds.browser.page import Action, FinalPage, Page, SelectorMatch
from stepscope.kinds.browser.stall_detection import StallDetector
from stepscope.kinds.browser.task import Expect
from stepscope.kinds.coding.verifier import opinion_in


@pytest.mark.parametrize(
    ("pattern", "url", "accepted"),
    [
        ("*/dune*", "http://shop/books/dune?ref=1", True),
        ("*/dune", "http://shop/dune-messiah", False),
        ("*/dune", "http://shop/dune#reviews", True),
        ("*/dune#reviews", "http://shop/dune", False),
        ("/find?q[]=a b", "http://shop:81/find?q%5B%5D=a%20b", True),
        ("/find?q=a", "http://shop/findxq=a", False),
        ("/dune", "http://shop/old/dune", False),
    ],
)
def test_url_patterns(pattern, url, accepted):
    assert grader.url_matches(pattern, url) is accepted


@pytest.mark.parametrize(
    ("aspect", "right", "wrong"),
    [
        ("text", "One  item", "One"),
        ("texts", ["One item", "Two"], ["Two", "One item"]),
        ("value", "", "1"),
        ("count", 2, 0),
        ("visible", True, False),
    ],
)
def test_css_conditions(aspect, right, wrong):
    matches = [
        SelectorMatch(text=" One\nitem", value="", visible=False),
        SelectorMatch(text="Two", visible=True),
    ]
    page = FinalPage(url="", title="", text="x" * 101, loaded=True, matches={"li": matches})

    def holds(wanted):
        return all(
            check.passed for check in grader.grade(Expect(css=[{"selector": "li", aspect: wanted}]), page)
        )

    assert holds(right) and not holds(wrong)


@pytest.mark.parametrize(
    ("length", "loaded", "passes"), [(101, True, True), (100, True, False), (101, False, False)]
)
def test_a_page_must_be_whole(length, loaded, passes):
    page = FinalPage(url="http://shop/", title="", text="x" * length, loaded=loaded)
    assert all(check.passed for check in grader.grade(Expect(urls=["*"]), page)) is passes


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


async def test_waiting_aside_uses_none_of_the_time_budget():
    clock, reached = Clock(), []
    with pytest.raises(StopAttempt, match=r"0\.5 seconds"):
        async with clock.limit(0.5):
            with clock.paused():
                with clock.paused():
                    await asyncio.sleep(0.3)
                await asyncio.sleep(0.4)
            reached.append(clock.now())
            await asyncio.Event().wait()
    assert reached[0] < 0.3 < 0.49 < clock.now()
