"""New selectors must find on a stored page what they would have found on the live one."""

import pytest

from stepscope.data import Blob
from stepscope.errors import Fault
from stepscope.kinds.browser import stored_page
from stepscope.kinds.browser.expect import Condition
from stepscope.kinds.browser.page import FinalPage

pytestmark = pytest.mark.asyncio(loop_scope="module")

SELECTORS = [
    *(
        "*",
        "#ok",
        "p > div",
        "table > tr",
        ":checked",
        "input:focus",
        ":invalid",
        ":disabled",
        ":not(:defined)",
    ),
    *(
        '[value="first"]',
        'a[href="http://x:focus"]',
        "svg text",
        r".md\:flex",
        "li:nth-child(2 of .a)",
        ":empty",
    ),
]


def stored(page, **changes):
    return FinalPage.model_validate_json(Blob.of(page.model_copy(update=changes)).data)


def asking(*selectors, **wanted):
    return [Condition(selector=selector, **(wanted or {"visible": True})) for selector in selectors]


async def test_selectors_find_what_they_would_have_found_live(browser, visit, web):
    web.add("/far.css", ".gone{display:none} li{display:inline}", Content_Type="text/css")
    web.add("/framed", "<p id=ok>Framed")
    async with visit(f"""<link rel=stylesheet href="{web.other}/far.css"><style></style>
        <p id=ok class=gone>Order placed</p><p id=host class=md:flex @click=go>Outer
        <b class=late>late</b></p>
        <table></table><ul><li class=a>one<li>two<li class=a>three</ul>
        <x-y></x-y><a href="http://x:focus">a</a>
        <form><input aria-label=Name value=first>
        <input required name=attributes><button disabled>No</button>
        <input type=checkbox aria-label=Gift></form>
        <select><option>S<option>M</select><textarea>old</textarea>
        <svg><text y=20>Drawn</text></svg>
        <div style="height:0;overflow:hidden"><i>Folded</i></div>
        <div><template shadowrootmode=open><p id=ok>Shadow <slot></slot></p></template>
        <b>slotted</b></div>
        <iframe src="{web.other}/framed"></iframe><script>
        document.styleSheets[1].insertRule(".late{{visibility:hidden}}");
        host.append(Object.assign(document.createElement("div"), {{textContent: "Inner"}}));
        document.querySelector("table").append(document.createElement("tr"))</script>""") as v:
        await v.click("Gift")
        await v.type("Name", "second")
        live, page = await v.tab.final(SELECTORS), stored(await v.tab.final([]))
    assert all(live.matches.values())
    assert [match.visible for match in live.matches["#ok"]] == [False, True, True]
    asked = len(web.asked)
    assert (await stored_page.with_matches(browser, page, asking(*SELECTORS))).matches == live.matches
    assert len(web.asked) == asked


async def test_what_was_not_stored_is_refused(browser, visit):
    async with visit("<input type=password aria-label=Word>") as v:
        await v.type("Word", "hunter2")
        page = await v.tab.final([])
    assert "hunter2" not in page.model_dump_json()
    with pytest.raises(Fault, match="password"):
        await stored_page.with_matches(browser, page, asking("input", value="hunter2"))
    with pytest.raises(Fault, match=":state was not stored"):
        await stored_page.with_matches(browser, page, asking(":state(on)"))


@pytest.mark.parametrize(
    ("head", "trouble"),
    [
        ("<style>p{display:none}</style>", None),
        ("<link rel=stylesheet href=/old.css>", "style sheets were not stored"),
        ("<iframe src=/none></iframe>", "frames were not stored"),
        (
            "<style>a{}</style><script>document.styleSheets[0].insertRule('p{opacity:0}')</script>",
            "not look as",
        ),
    ],
)
async def test_markup_alone_is_used_only_where_it_is_enough(browser, visit, web, head, trouble):
    web.add("/old.css", "p{display:none}", Content_Type="text/css")
    async with visit(f"{head}<p>Order placed") as v:
        page = stored(await v.tab.final([]), documents=[])
    if trouble:
        with pytest.raises(Fault, match=trouble):
            await stored_page.with_matches(browser, page, asking("p"))
    else:
        assert not (await stored_page.with_matches(browser, page, asking("p"))).matches["p"][0].visible
