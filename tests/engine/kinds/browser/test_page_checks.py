"""The conditions that a final page is graded by."""

import pytest

from stepscope.kinds.browser import page_checks
from stepscope.kinds.browser.expect import Expect
from stepscope.kinds.browser.page import FinalPage, SelectorMatch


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
    assert page_checks.url_matches(pattern, url) is accepted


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
            check.passed
            for check in page_checks.grade(Expect(css=[{"selector": "li", aspect: wanted}]), page)
        )

    assert holds(right) and not holds(wrong)


@pytest.mark.parametrize(
    ("length", "loaded", "passes"), [(101, True, True), (100, True, False), (101, False, False)]
)
def test_a_page_must_be_whole(length, loaded, passes):
    page = FinalPage(url="http://shop/", title="", text="x" * length, loaded=loaded)
    assert all(check.passed for check in page_checks.grade(Expect(urls=["*"]), page)) is passes
