import pytest

from stepscope.errors import Fault

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_final_text_is_all_that_is_visible_on_screen_or_not(visit, web):
    web.add("/inner", "<p class=x>Framed")
    async with visit(f"""<title>Shop</title><p class=x>Top <b>bold</b></p><p class=x hidden>Hidden</p>
        <p style="visibility:hidden">Unseen</p><details><summary>More</summary>Shut</details>
        <div style="height:0;overflow:hidden"><p class=x>Folded</div>
        <div><template shadowrootmode=open><p class=x>Shadow</p></template></div>
        <iframe src="{web.other}/inner"></iframe><p style="margin-top:3000px">Bottom""") as v:
        final = await v.tab.final([".x", "#none"])
        assert (final.title, final.loaded) == ("Shop", True)
        assert final.text.split("\n") == ["Top bold", "More", "Shadow", "Framed", "Bottom"]
        assert [(match.text, match.visible) for match in final.matches[".x"]] == [
            *(("Top bold", True), ("Hidden", False), ("Folded", False), ("Shadow", True), ("Framed", True))
        ]
        assert final.matches["#none"] == []


async def test_final_html_keeps_form_state_and_shadow_roots(visit):
    async with visit("""<input aria-label=Name><input type=checkbox aria-label=Gift>
        <textarea aria-label=Note></textarea>
        <select aria-label=Size><option selected>S<option>M</select>
        <div><template shadowrootmode=open>Shadow</template></div>""") as v:
        await v.type("Name", 'A "<b>')
        await v.click("Gift")
        await v.type("Note", "hello")
        await v.select("Size", "M")
        before, final = v.page, await v.tab.final(["select"])
        assert final.matches["select"][0].value == "M"
    async with visit(final.html) as again:
        assert (again.page.elements, again.page.text) == (before.elements, before.text)


async def test_a_selector_that_is_not_css_is_named(visit):
    async with visit("<p>Hi") as v:
        with pytest.raises(Fault, match=r"p:has-text\("):
            await v.tab.final(["p", "p:has-text('Hi')"])


async def test_evaluate_gives_json_values_from_the_pages_own_world(visit):
    async with visit("<script>const score = {won: true}</script>") as v:
        assert await v.tab.evaluate("score") == {"won": True}
        assert await v.tab.evaluate("async () => [1, 'a']") == [1, "a"]
        assert await v.tab.evaluate("Promise.resolve(null)") is None
        with pytest.raises(Fault, match="missing is not defined"):
            await v.tab.evaluate("missing")


async def test_attempts_share_no_state(visit):
    page = """<script>document.title = localStorage.x + document.cookie;
        localStorage.x = document.cookie = 'a=1'</script>"""
    for _ in range(2):
        async with visit(page) as v:
            assert v.page.title == "undefined"
            assert await v.tab.evaluate("[innerWidth, innerHeight]") == [1120, 780]


OUT_OF_SIGHT = [
    "<div style='position:fixed;top:0;right:0;transform:translateX(100%)'>{}</div>",
    "<div style='position:fixed;top:100%'>{}</div>",
    "<div style='position:absolute;left:-9999px'>{}</div>",
    "<div style='position:absolute;top:-9999px'>{}</div>",
    "<div style='overflow:hidden;width:300px'><div style='margin-left:300px;width:300px'>{}</div></div>",
    "<div style='overflow:hidden;height:40px'><div style='margin-top:50px'>{}</div></div>",
    "<div style='transform:scale(0)'>{}</div>",
]
IN_REACH = [
    "<div style='position:fixed;top:0;right:0'>{}</div>",
    "<div style='overflow:auto;width:300px'><div style='margin-left:900px;width:300px'>{}</div></div>",
    "<div style='overflow:auto;height:40px'><div style='margin-top:900px'>{}</div></div>",
    "<div style='overflow:hidden;height:0'><div style='position:absolute'>{}</div></div>",
    "<div style='overflow:hidden;width:20px;white-space:nowrap;text-overflow:ellipsis'>{}</div>",
    "<div style='overflow:auto;height:40px' id=read>{}<div style='height:900px'></div></div>",
    "<div style='margin-top:4000px;content-visibility:auto'>{}</div>",
]


async def test_visible_is_what_a_reader_could_see_or_scroll_to(visit):
    places = [*OUT_OF_SIGHT, *IN_REACH]
    html = "".join(place.format(f"<p class=x>place{n}</p>") for n, place in enumerate(places))
    frame = OUT_OF_SIGHT[0].format("<iframe srcdoc=Framed></iframe><input type=submit>")
    async with visit(f"{html}{frame}<script>read.scrollTop = 800; scrollTo(0, 1000)</script>") as v:
        final = await v.tab.final([".x"])
        assert final.text.split() == [f"place{n}" for n in range(len(OUT_OF_SIGHT), len(places))]
        assert [match.visible for match in final.matches[".x"]] == [place in IN_REACH for place in places]


async def test_a_page_that_an_overlay_has_locked_keeps_its_text(visit):
    async with visit("""<body style="overflow:hidden"><p style="margin-top:3000px">Far</p>
        <div style="position:fixed;inset:0" onclick="this.remove()">Thanks</div>""") as v:
        assert (await v.tab.final([])).text == "Far\nThanks"
        await v.click("Thanks")
        assert (await v.tab.final([])).text == ""
