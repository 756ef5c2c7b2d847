import pytest

pytestmark = pytest.mark.asyncio(loop_scope="module")

SAY = "<p id=out></p><script>function say(text) { out.textContent = 'got ' + text }</script>"


async def test_labels_are_accessible_names(visit):
    async with visit("""
        <span id=a>Billing</span> <span id=b hidden>street</span> <input aria-labelledby="a b">
        <button aria-label="Close">x</button>
        <label for=m>Mail</label> <input id=m placeholder="you@example.org">
        <label>Size <select><option>S</select></label>
        <a href=/x><img alt="Home" width=20 height=20></a>
        <button><svg width=9 height=9><title>Print</title></svg></button>
        <button><span aria-hidden=true>*</span> Sa<b>ve</b><span hidden> draft</span></button>
        <button title="Help"></button> <input type=submit>
        <textarea placeholder="Your note">old content</textarea>
    """) as v:
        assert v.labels == [
            *(
                "Billing street",
                "Close",
                "Mail",
                "Size",
                "Home",
                "Print",
                "Save",
                "Help",
                "Submit",
                "Your note",
            )
        ]
        assert v.find("Your note").value == "old content"
        assert all(element.context is None for element in v.page.elements)


async def test_unnamed_fields_take_the_text_beside_them(visit):
    async with visit("""
        <p><label>User</label><input></p>
        <table><tr><th>Year:</th><td><input></td></tr><tr><th>Genre</th><td><input></td></tr></table>
        <div><input type=checkbox> Red <input type=checkbox> Blue</div>
        <div><div>Town</div><div><input></div></div>
        <span class="icon icon-trash" onclick="" style="display:block;width:20px;height:20px"></span>
    """) as v:
        assert v.labels == ["User", "Year", "Genre", "Red", "Blue", "Town", "trash"]


async def test_repeated_labels_are_told_apart_by_row_or_group(visit):
    async with visit("""
        <table><tr><td>Dune<td><button>Add</button><tr><td>Emma<td><button>Add</button></table>
        <fieldset><legend>Billing</legend><label>City <input id=bill></label>
        <label>Zip <input></label></fieldset>
        <fieldset><legend>Shipping</legend><label>City <input id=ship></label></fieldset>
        <h2>Cats</h2><a href=/c>More</a><h2>Dogs</h2><a href=/d>More</a>
        <div><button>Go</button><button>Go</button></div>
    """) as v:
        contexts = [element.context for element in v.page.elements]
        assert contexts[:7] == ["Dune", "Emma", "Billing", None, "Shipping", "Cats", "Dogs"]
        assert contexts[7] != contexts[8]
        await v.type("City", "Oslo", near="Shipping")
        assert await v.tab.evaluate("[bill.value, ship.value]") == ["", "Oslo"]


async def test_shadow_roots_at_any_depth_with_slots(visit):
    async with visit(f"""<div id=host><b>Slotted</b><i slot=none>Unslotted</i></div>{SAY}<script>
        const outer = host.attachShadow({{mode: 'open'}});
        outer.innerHTML = '<p>Outer</p><button><slot></slot></button><div></div>';
        outer.querySelector('button').onclick = () => say('slot');
        const inner = outer.querySelector('div').attachShadow({{mode: 'open'}});
        inner.innerHTML = '<label for=f>Deep</label><input id=f><span>Plain</span>';
        inner.querySelector('span').addEventListener('click', () => say(inner.querySelector('input').value));
    </script>""") as v:
        assert v.labels == ["Slotted", "Deep", "Plain"]
        assert "Outer" in v.page.text and "Unslotted" not in v.page.text
        assert "got slot" in (await v.click("Slotted")).text
        await v.type("Deep", "down")
        assert "got down" in (await v.click("Plain")).text


@pytest.mark.parametrize("host", ["origin", "other"])
async def test_frames_are_read_in_place_and_acted_in(visit, web, host):
    web.add("/inner", f"<input id=f aria-label=Code><button onclick='say(f.value)'>Send</button>{SAY}")
    web.add("/middle", f"<p>Middle</p><iframe src='{web.origin}/inner' style='padding:15px'></iframe>")
    async with visit(f"""<button>Before</button><div style="margin:90px">
        <iframe src="{getattr(web, host)}/middle" width=500 height=300></iframe></div><button>After</button>
        <iframe src=/inner hidden></iframe>
    """) as v:
        assert v.labels == ["Before", "Code", "Send", "After"]
        assert v.find("Code").box[0] > 110
        await v.type("Code", "42")
        assert (await v.click("Send")).text.split("\n") == ["Before", "Middle", "Send", "got 42", "After"]


async def test_written_sandboxed_and_covered_frames(visit):
    async with visit("""<iframe id=written></iframe>
        <iframe sandbox title=Boxed srcdoc="<label><input type=checkbox>Agree</label>"></iframe>
        <label><input type=checkbox>Agree</label>
        <div style="position:relative"><iframe srcdoc="<button>Under</button>"></iframe>
        <div style="position:absolute;inset:0"></div></div>
        <script>written.contentDocument.write('<span>Word</span>'); written.contentDocument.close();
        written.contentDocument.querySelector('span').addEventListener('click', () => {})</script>
    """) as v:
        assert v.labels == ["Word", "Agree", "Agree"]
        await v.click("Agree", near="Boxed")
        assert [element.checked for element in v.page.elements[1:]] == [True, False]


async def test_clickable_spans_and_divs_but_no_plain_text(visit):
    async with visit(f"""<div id=app><p>Just text</p><p>More text</p></div>
        <span onclick="say(1)">Attribute</span> <span id=a>Property</span> <span id=b>Listener</span>
        <div style="cursor:pointer"><b>Pointer</b> <i>card</i></div> <span id=c>Hover only</span>{SAY}<script>
        a.onclick = () => say(2); b.addEventListener('mousedown', () => say(3));
        c.addEventListener('mousemove', () => {{}}); document.body.addEventListener('click', () => {{}});
    </script>""") as v:
        assert v.labels == ["Attribute", "Property", "Listener", "Pointer card"]
        assert "got 3" in (await v.click("Listener")).text


@pytest.mark.parametrize(
    "listen",
    [
        "list.addEventListener('click', (e) => say(e.target.textContent))",
        "document.addEventListener('click', (e) => e.target.closest('.row') && say(e.target.textContent))",
    ],
)
async def test_suggestion_rows_with_a_delegated_listener(visit, listen):
    async with visit(f"""<input id=q aria-label=City><div id=list></div>{SAY}<script>{listen};
        q.oninput = () => list.innerHTML = ['Paris', 'Parma'].filter((city) => city.startsWith(q.value))
            .map((city) => `<div class=row>${{city}}</div>`).join('');
    </script>""") as v:
        await v.type("City", "Pari")
        assert v.labels == ["City", "Paris"]
        await v.type("City", "Par")
        assert v.labels == ["City", "Paris", "Parma"]
        assert "got Parma" in (await v.click("Parma")).text


async def test_handlers_kept_as_react_keeps_them_mark_only_their_own_elements(visit):
    async with visit("""<div id=root><div>One</div><div id=row>Two</div></div><script>
        root._reactListening1 = true; root.addEventListener('click', () => {});
        row.__reactProps$1 = {onMouseDown() {}}</script>""") as v:
        assert v.labels == ["Two"]


async def test_a_row_and_the_button_in_its_middle_are_separate_targets(visit):
    row = "<li>{} <button style='position:absolute;left:40%;width:20%'>Delete</button></li>"
    async with visit(f"""<ul onclick="say(event.target.tagName)">{row.format("Ann")}{row.format("Bob")}</ul>
        {SAY}""") as v:
        assert "got LI" in (await v.click("Bob Delete")).text
        assert "got BUTTON" in (await v.click("Delete", near="Bob")).text


@pytest.mark.parametrize(
    "style",
    [
        "display:none",
        "opacity:0;position:absolute",
        "position:absolute;left:-9999px",
        "position:absolute;width:1px;height:1px;clip:rect(0,0,0,0)",
    ],
)
async def test_a_hidden_checkbox_is_offered_once_through_its_label(visit, style):
    async with visit(f"<input type=checkbox id=c style='{style}'><label for=c>In stock</label>") as v:
        assert [(e.role, e.label, e.checked) for e in v.page.elements] == [("checkbox", "In stock", False)]
        assert (await v.click("In stock")).elements[0].checked


async def test_a_transparent_checkbox_with_no_label(visit):
    async with visit("<input type=checkbox aria-label=Done style='opacity:0'>") as v:
        assert (await v.click("Done")).elements[0].checked


async def test_disclosure_widgets(visit):
    async with visit("""<details><summary>Shipping</summary>Two days <a href=/r>Rates</a></details>
        <div style="height:0;overflow:hidden">Folded <button>Shut</button></div>""") as v:
        assert (v.labels, v.page.text, v.page.elements[0].expanded) == (["Shipping"], "Shipping", False)
        page = await v.click("Shipping")
        assert (v.labels, page.elements[0].expanded) == (["Shipping", "Rates"], True)
        assert "Two days" in page.text


async def test_what_shows_only_under_the_mouse_can_be_reached(visit):
    async with visit(f"""<style>.menu ul {{display:none}} .menu:hover ul {{display:block}}
        .tools {{opacity:0}} .row:hover .tools {{opacity:1}}</style>
        <div class=row>Note <span class=tools><button onclick="say('edit')">Edit</button></span></div>
        <div class=menu>Shop<ul><li><a href=# onclick="say('hats')">Hats</a></ul></div>{SAY}""") as v:
        assert "got edit" in (await v.click("Edit")).text
        await v.click("Shop")
        assert "got hats" in (await v.click("Hats")).text


async def test_covered_disabled_and_unseen_elements_are_not_offered(visit):
    async with visit("""<div style="position:relative"><a href=/x>Covered</a>
        <div style="position:absolute;inset:0;background:#0008"></div></div>
        <button disabled>Off</button><fieldset disabled><input aria-label=Locked value=Fixed></fieldset>
        <button aria-disabled=true>Greyed</button><div inert><button>Inert</button></div>
        <button style="visibility:hidden">Hidden</button><button style="opacity:0">Clear</button>
        <a href=#m style="position:absolute;left:-999px">Skip</a><input type=hidden>
        <nav style="position:fixed;left:100%"><a href=/d>Drawer</a></nav><button>Open</button>""") as v:
        assert v.labels == ["Open"]
        assert "Fixed" in v.page.text
        assert not {"Hidden", "Clear", "Skip", "Drawer"} & set(v.page.text.split())


async def test_a_modal_dialog_hides_the_controls_behind_it(visit):
    async with visit("""<button>Behind</button><div style="overflow:hidden;height:0;transform:scale(1)">
        <dialog id=d><button onclick="d.close()">Got it</button></dialog></div>
        <script>d.showModal()</script>""") as v:
        assert v.labels == ["Got it"]
        await v.click("Got it")
        assert v.labels == ["Behind"]


async def test_a_popup_list_escapes_the_clipping_of_its_parent(visit):
    async with visit("""<div style="overflow:hidden;height:20px">Top
        <button style="position:absolute;top:99px">Free</button>
        <br><br><button>Clipped</button></div>""") as v:
        assert v.labels == ["Free"]


async def test_a_link_wrapped_over_two_lines(visit):
    async with visit(f"""<p style="width:30ch;font:16px/3 monospace">{"x" * 24}
        <a href=# onclick="say('link')">over lines</a> {"y" * 20}</p>{SAY}""") as v:
        assert "got link" in (await v.click("over lines")).text


async def test_half_an_emoji_breaks_nothing(visit):
    async with visit(r"""<button id=b></button><input id=f aria-label=F><p>\ud83d 😀</p><script>
        document.title = b.textContent = f.value = 'cut 😀'.slice(0, -1)</script>""") as v:
        assert v.labels[0] == v.page.title == v.find("F").value == "cut \ufffd"
        assert r"\ud83d 😀" in v.page.text
        assert v.page.model_dump_json() and (await v.tab.final(["#b"])).model_dump_json()
        assert (await v.tab.evaluate("document.title")).encode().startswith(b"cut")


async def test_overridden_built_ins_break_nothing(visit):
    async with visit(f"""<form><input name=children aria-label=Kids><input name=parentNode aria-label=P>
        <input name=matches aria-label=M><input name=getAttribute aria-label=G></form>
        <span id=s>Press</span>{SAY}<script>
        s.addEventListener('click', () => setTimeout(() => say('it'), 200));
        JSON.stringify = Array.from = Array.prototype.map = () => {{ throw 1 }};
        Object.keys = Set.prototype.forEach = () => {{ throw 1 }};
        Element.prototype.getBoundingClientRect = document.elementFromPoint = getComputedStyle = null;
        window.Map = window.Promise = window.requestAnimationFrame = null; Object.prototype.toJSON = () => 0;
    </script>""") as v:
        assert v.labels == ["Kids", "P", "M", "G", "Press"]
        assert "got it" in (await v.click("Press")).text
        assert "got it" in (await v.tab.final(["form"])).text


async def test_ignored_elements_give_no_text_element_or_label(visit):
    async with visit("<div id=hud>Secret</div><input><a class=ad href=/>Ad</a>", ignore=["#hud", ".ad"]) as v:
        assert len(v.page.elements) == 1
        assert "Secret" not in v.page.model_dump_json()


async def test_nothing_on_screen_is_dropped(visit):
    links = " ".join(f"<a href=#{n}>{n}</a>" for n in range(600))
    async with visit(f"<p>{links}</p><p style='font-size:9px'>{'word ' * 2000}end</p>") as v:
        assert v.labels == [str(n) for n in range(600)]
        assert v.page.text.count("word") == 2000


async def test_each_part_of_the_text_has_its_place_also_in_a_frame(visit, web):
    web.add("/inner", "<body style='margin:0'><p style='position:absolute;left:20px;top:10px;margin:0'>In 😀")
    async with visit("""<style>body > * { position: absolute; margin: 0; border: 0 }</style><body>
        <p style="left:100px;top:50px">One  two</p> <iframe src=/inner style="left:300px;top:200px"></iframe>
        <input type=submit value=Go style="left:40px;top:400px"> <p style="top:5000px">Far below</p>
    """) as v:
        assert v.page.text == "One two\nIn 😀\nGo"
        assert [box[4] for box in v.page.text_boxes] == [6, 3, 2]
        places = [box[:2] for box in v.page.text_boxes]  # glyphs start a little below their line
        assert places == [pytest.approx(each, abs=2) for each in ((100, 50), (320, 210), (40, 400))]
