import pytest

from stepscope.kinds.browser.driver import Refused, Stale
from stepscope.kinds.browser.page import Action, Operation

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_clicks_and_keys_are_real_events(visit):
    async with visit("""<input aria-label=Name value=old><button>Go</button><script>seen = [];
        for (const type of ['pointerdown', 'mouseup', 'click', 'keydown', 'input', 'keyup'])
            addEventListener(type, (e) =>
                seen.push(e.isTrusted ? `${type} ${e.key ?? e.target.tagName}` : 'fake'));
    </script>""") as v:
        assert v.find("Name").operations == ["TYPE_TEXT"]
        assert (await v.type("Name", "Zoë 😀")).elements[0].value == "Zoë 😀"
        await v.click("Go")
        seen = await v.tab.evaluate("seen")
        assert {"keydown Z", "keyup o", "input INPUT", "pointerdown BUTTON", "click BUTTON"} <= set(seen)
        assert "fake" not in seen
        assert (await v.type("Name", "")).elements[0].value == ""


TYPED = {
    "email": ("a@b.example", "a@b.example"),
    "url": ("https://a.example/", "https://a.example/"),
    "tel": ("+47 555", "+47 555"),
    "search": ("two\nlines\n", "two lines"),
    "number": ("-3.5", "-3.5"),
    "date": ("March 4th, 2031", "2031-03-04"),
    "time": ("2:30 PM", "14:30"),
    "datetime-local": ("03/04/2031 09:05", "2031-03-04T09:05"),
    "month": ("2031-03", "2031-03"),
    "week": ("2031-W10", "2031-W10"),
    "range": ("70", "70"),
    "color": ("red", "#ff0000"),
}


async def test_every_input_type_takes_text_and_tells_the_page(visit):
    fields = "".join(f"<p><input type={kind} aria-label={kind}>" for kind in TYPED)
    async with visit(
        f"{fields}<script>told = {{}}; oninput = (e) => told[e.target.type] = e.target.value</script>"
    ) as v:
        for kind, (text, value) in TYPED.items():
            await v.type(kind, text)
            assert (v.find(kind).input_type, v.find(kind).value) == (kind, value)
        assert await v.tab.evaluate("told") == {kind: value for kind, (_, value) in TYPED.items()}
        for kind, text in {"date": "2031-02-30", "number": "many", "range": "101", "color": "nice"}.items():
            with pytest.raises(Refused, match="the field takes"):
                await v.type(kind, text)
            assert (await v.look()) and v.find(kind).value == TYPED[kind][1]


async def test_a_password_is_typed_but_shown_as_bullets(visit):
    async with visit("<input type=password id=p aria-label=Password>") as v:
        assert (await v.type("Password", "hunter2")).elements[0].value == "•" * 7
        assert await v.tab.evaluate("p.value") == "hunter2"
        assert "hunter2" not in (await v.tab.final([])).html


async def test_editors_and_text_areas_take_lines_and_long_text(visit):
    async with visit("""<div contenteditable aria-label=Body style="min-height:30px"></div>
        <div contenteditable=true aria-label=Rich><p>old <b>text</b></p></div>
        <textarea aria-label=Note></textarea>""") as v:
        assert v.find("Body").value == ""
        for label, text in {"Body": "Hello", "Rich": "new", "Note": "a\tb\n" + "long " * 300}.items():
            await v.type(label, text)
            assert v.find(label).value == text


async def test_a_field_offers_a_click_where_that_does_something(visit):
    async with visit("""<input aria-label=Day readonly><input aria-label=Town id=t><input aria-label=Plain>
        <script>t.addEventListener('focus', () => {})</script>""") as v:
        assert [e.operations for e in v.page.elements] == [["CLICK"], ["TYPE_TEXT", "CLICK"], ["TYPE_TEXT"]]


async def test_typing_follows_a_field_that_opens_another(visit):
    async with visit("""<input aria-label=Search onclick="big.hidden = false; big.focus()">
        <input id=big aria-label=Big hidden>""") as v:
        await v.type("Search", "owls")
        assert v.find("Big").value == "owls"


async def test_dropdown_entries_that_share_a_value(visit):
    async with visit("""<select id=s aria-label=Town onchange="document.title = s.selectedIndex">
        <option value=x>Ayr<option disabled>Gone<option value=x>Bath<option hidden>Secret
        <optgroup label=UK><option>Perth</optgroup><optgroup label=AU><option>Perth</optgroup></select>
        <select multiple aria-label=Tags><option>a<option>b</select>""") as v:
        assert v.find("Town").options == ["Ayr", "Bath", "Perth (UK)", "Perth (AU)"]
        page = await v.select("Town", "Bath")
        assert (page.title, page.elements[0].value) == ("2", "Bath")
        await v.select("Tags", "a")
        assert (await v.select("Tags", "b")).elements[1].value == "a, b"
        await v.tab.evaluate("s.options[0].remove()")
        with pytest.raises(Stale, match="entries"):
            await v.select("Town", "Ayr")


async def test_enter_submits_and_back_returns(visit, web):
    web.add("/found", "<p>Results", delay=0.2)
    async with visit("<form action=/found><input name=q aria-label=Find></form>") as v:
        assert (v.page.focused, v.page.can_go_back) == (None, False)
        with pytest.raises(Refused):
            await v.do("BACK")
        assert (await v.type("Find", "owl")).focused == 1
        page = await v.do("PRESS_ENTER")
        assert (page.url, page.text, page.can_go_back) == (f"{web.origin}/found?q=owl", "Results", True)
        page = await v.do("BACK")
        assert (page.url, page.can_go_back) == (f"{web.origin}/", False)


async def test_a_menu_under_the_mouse_does_not_open_on_the_next_page(visit, web):
    menu = """<style>nav div { display: none; position: absolute; background: white; height: 200px }
        nav:hover div { display: block }</style>
        <nav><a href=/shop>Shop</a><div><a href=/hats>Hats and caps for all seasons</a></div></nav>"""
    web.add("/shop", f"{menu}<p><a href=/first>First product</a>")
    async with visit(menu) as v:
        await v.click("Shop")
        assert v.labels == ["Shop", "First product"]


async def test_back_within_one_document(visit):
    async with visit(
        "<a href=#b>Next</a><script>onhashchange = () => document.title = location.hash</script>"
    ) as v:
        assert (await v.click("Next")).title == "#b"
        assert (await v.do("BACK")).title == ""


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ("b.replaceWith(Object.assign(b.cloneNode(), {textContent: 'Erase'}))", "no longer"),
        ("b.textContent = 'Pay 99'", "now reads"),
        ("b.disabled = true", "disabled"),
        ("who.textContent = 'Cy'", "row has changed"),
        (
            "document.body.insertAdjacentHTML('beforeend', '<p style=\"position:fixed;inset:-20px\">')",
            "covered",
        ),
        ("setTimeout(() => alert('Hi'))", "dialog"),
    ],
)
async def test_a_decision_is_stale_when_its_element_has_changed(visit, web, change, why):
    async with visit("""<ul onmousedown="fetch('/pressed')"><li><b id=who>Ann</b> <button id=b>Pay 10</button>
        <li>Bob <button>Pay 10</button></ul>""") as v:
        await v.tab.evaluate(f"{change}; new Promise((done) => setTimeout(done))")
        with pytest.raises(Stale, match=why):
            await v.click("Pay 10", near="Ann")
        assert f"{web.origin}/pressed" not in web.asked


async def test_a_decision_is_stale_after_the_page_has_moved_on(visit, web):
    web.add("/next", "<button onclick='document.title = 1'>Go</button>")
    async with visit("<button>Go</button>") as v:
        await v.tab.evaluate("location = '/next'")
        await v.until("location.pathname === '/next'")
        with pytest.raises(Stale):
            await v.click("Go")
        assert (await v.look()).title == ""


async def test_the_observed_node_is_clicked_when_another_takes_its_position(visit):
    async with visit("<div id=list><button onclick='document.title = 1'>Keep</button></div>") as v:
        await v.tab.evaluate("list.insertAdjacentHTML('afterbegin', '<button>Drop</button><br>')")
        assert (await v.click("Keep")).title == "1"


async def test_a_click_never_lands_on_what_appears_under_the_mouse(visit):
    async with visit("""<button onmouseover="ad.hidden = false">Read</button>
        <div id=ad hidden style="position:fixed;inset:0" onclick="document.title = 'bought'">Buy</div>
    """) as v:
        with pytest.raises(Stale):
            await v.click("Read")
        assert (await v.look()).title == ""
        assert (await v.click("Buy")).title == "bought"


async def test_a_ticking_clock_makes_nothing_stale(visit):
    async with visit("""<input aria-label=Name>
        <button onclick="document.title = 'sent'">Resend <b>0</b></button>
        <ul><li>Lamp <b>0</b> <button onclick="document.title = 'bid'">Bid</button>
        <li>Vase <button>Bid</button></ul>
        <script>n = 0;
        setInterval(() => { n++; for (const b of document.querySelectorAll('b')) b.textContent = n }, 60)
    </script>""") as v:

        async def tick():
            await v.until(f"n > {await v.tab.evaluate('n')}")

        await tick()
        assert (await v.type("Name", "Ada")).elements[0].value == "Ada"
        await tick()
        assert (await v.do("CLICK", v.page.elements[1])).title == "sent"
        await tick()
        assert (await v.click("Bid", near="Lamp")).title == "bid"


async def test_what_was_not_offered_is_refused(visit):
    async with visit("<button>Go</button><select aria-label=S><option>a</select>") as v:
        for action in (
            Action(operation=Operation.CLICK, element=3),
            Action(operation=Operation.TYPE_TEXT, element=1, text="x"),
            Action(operation=Operation.SELECT, element=2, option=2),
            Action(operation=Operation.PRESS_ENTER),
        ):
            with pytest.raises(Refused):
                await v.tab.act(action)


async def test_native_dialogs_are_pages_with_ok_and_cancel(visit):
    async with visit("""<button onclick="document.title = confirm('Sure?')">Delete</button>
        <button onclick="document.title = prompt('Name?', 'Bo'); alert('Saved')">Rename</button>""") as v:
        assert ((await v.click("Delete")).text, v.labels) == ("Sure?", ["OK", "Cancel"])
        assert await v.tab.screenshot() is None
        assert (await v.click("Cancel")).title == "false"
        await v.click("Delete")
        assert (await v.click("OK")).title == "true"
        assert (await v.click("Rename")).elements[0].value == "Bo"
        await v.type("Name?", "Ada")
        assert (await v.click("OK")).text == "Saved"
        final = await v.tab.final([])
        assert final.title == "Ada" and "Saved" in final.text


async def test_dialogs_while_loading_and_leaving(visit, web):
    web.add("/next", "<p>Left")
    async with visit("""<script>alert('Welcome'); onbeforeunload = (e) => e.preventDefault()</script>
        <a href=/next>Leave</a>""") as v:
        assert v.page.text == "Welcome"
        await v.click("OK")
        assert (await v.click("Leave")).text == "Left"


async def test_with_basic_operations_downloads_and_file_choosers_are_refused(visit, web):
    web.add("/file", "data", Content_Disposition="attachment")
    async with visit(
        """<a href=/file>Get</a> <a href=/file target=_blank>Get in a tab</a>
        <label>Photo <input type=file></label><button onclick="document.title = 'alive'">Go</button>""",
        more=None,
    ) as v:
        for label, why in {"Get": "download", "Get in a tab": "download", "Photo": "upload"}.items():
            with pytest.raises(Refused, match=why):
                await v.click(label)
            await v.look()
        assert (await v.click("Go")).title == "alive"
