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


ANY_URL, NO_ROWS = {"urls": "*"}, {"css": [{"selector": "li", "count": 0}]}


@pytest.mark.parametrize(
    ("expect", "page", "passes"),
    [
        (ANY_URL, {"loaded": False}, True),
        (ANY_URL, {"text": ""}, False),
        (ANY_URL, {"status": 404}, False),
        (ANY_URL, {"status": 404, "text": "x" * 101}, True),
        (ANY_URL, {"status": 500, "text": "x" * 101}, False),
        (NO_ROWS, {"text": ""}, True),
        (NO_ROWS, {"loaded": False}, False),
        (NO_ROWS, {"url": "chrome-error://chromewebdata/"}, False),
        ({"text": "ok"}, {"status": 404, "loaded": False}, True),
    ],
)
def test_a_short_page_passes_and_an_error_page_does_not(expect, page, passes):
    usual = {"url": "http://shop/", "title": "", "text": "ok", "loaded": True, "matches": {"li": []}}
    assert (
        all(check.passed for check in page_checks.grade(Expect(**expect), FinalPage(**usual | page)))
        is passes
    )
