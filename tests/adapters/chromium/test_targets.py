"""Targets that the markup does not announce."""

import pytest

pytestmark = pytest.mark.asyncio(loop_scope="module")

PICKS = "document.title = e.target.title || e.target.textContent"
ITEMS = "<div data-id=1>Lamp</div><div data-id=2>Desk</div>"
CELLS = "<div role=gridcell tabindex=-1>11</div><div role=gridcell tabindex=-1>12</div>"
ROWS = "<tr><td>Dune<td>9<tr><td>Emma<td>7"


def listening(html, body):
    return f"{html}<script>g.addEventListener('click', (e) => {{ {body} }})</script>"


@pytest.mark.parametrize(
    ("html", "labels"),
    [
        (f"<div id=g><h2>Items</h2><div>{ITEMS}</div></div>", ["Lamp", "Desk"]),
        ("<div id=g><h2>Items</h2><div><div>Lamp</div><div>Desk</div></div></div>", ["Lamp", "Desk"]),
        (f"<div id=g role=grid><div role=row>{CELLS}</div><div role=row></div></div>", ["11", "12"]),
        (f"<div id=g><div>{ITEMS}</div><div></div></div>", ["Lamp", "Desk"]),
        ("<table id=g><tr><td><td>1<td>2<td>3</table>", ["1", "2", "3"]),
        ("<table><thead id=g><tr><th>Name<th>Price</thead><tr><td>Dune<td>9</table>", ["Name", "Price"]),
        ("<div id=g><i title=Poor>★</i><i title=Good>★</i></div>", ["Poor", "Good"]),
    ],
)
async def test_each_part_under_a_delegated_listener_is_a_target(visit, html, labels):
    async with visit(listening(html, PICKS)) as v:
        assert v.labels == labels
        assert (await v.click(labels[-1])).title == labels[-1]


@pytest.mark.parametrize(
    ("html", "body", "labels"),
    [
        (f"<div id=g><h2>Items</h2><div>{ITEMS}</div></div>", "handle(e)", ["Lamp", "Desk"]),
        ("<div id=g><h2>Lamp</h2><div><b>5</b> <b>left</b></div></div>", "go()", ["Lamp 5 left"]),
        (f"<table id=g>{ROWS}</table>", PICKS, ["Dune 9", "Emma 7"]),
        ("<ul id=g><li><span>Dune</span> <span>9</span><li>Emma</ul>", PICKS, ["Dune 9", "Emma"]),
        (
            f"<div id=g style='height:400px'><div>{ITEMS}</div><button>Add</button></div>",
            "e.target.closest('button')",
            ["Add"],
        ),
        (f"<p id=g></p><div role=grid><div role=row>{CELLS}</div></div>", PICKS, []),
    ],
)
async def test_parts_need_a_sign_and_rows_stay_whole(visit, html, body, labels):
    async with visit(listening(html, body)) as v:
        assert v.labels == labels


async def test_a_link_stretched_over_its_card(visit):
    async with visit("""<style>div {position:relative;padding:30px}
        .wide::after {content:'';position:absolute;inset:0}</style>
        <div>Dune <a class=wide href=#dune aria-label="Open Dune"></a></div>
        <div>Emma <a href=#emma aria-label="Open Emma"></a></div>""") as v:
        assert v.labels == ["Open Dune"]
        assert (await v.click("Open Dune")).url.endswith("#dune")


async def test_swatches_are_named_by_title_value_or_picture(visit):
    async with visit("""<style>.s input {display:none} i, img {display:inline-block;width:20px;height:20px}
        </style><p class=s>Colour: <label title=Blue><input type=radio name=a><i></i></label>
        <label><input type=radio name=a><i title=Red></i></label>
        <p class=s>Trim: <label><input type=radio name=b value=gold><i></i></label>
        <label><input type=radio name=b value=7><img src=/oak.png></label>
        <p><label><input type=radio name=c value=x1><i></i></label> Post
        <label><input type=radio name=c value=x2><i></i></label> Courier
        <form><input type=checkbox name=news value=yes></form>""") as v:
        assert v.labels[:6] == ["Blue", "Red", "gold", "oak", "Post", "Courier"]
        assert v.labels[6] != "yes"
        assert (await v.click("oak")).elements[3].checked


async def test_the_top_layer_escapes_clipping(visit):
    async with visit("""<div style="position:relative;overflow:hidden;height:30px">
        <button popovertarget=p>Open</button><button style="position:absolute;top:99px">Clipped</button>
        <div popover id=p style="position:absolute;inset:200px auto auto 0"><button>Inside</button></div>
        </div>""") as v:
        await v.click("Open")
        assert v.labels == ["Open", "Inside"]
        assert (await v.tab.final([])).text.split() == ["Open", "Inside"]


async def test_a_field_under_its_own_floating_label_but_not_under_a_veil(visit):
    async with visit("""<style>div {position:relative;width:200px}
        input + * {position:absolute;inset:0}</style>
        <div><input id=mail><label onclick="mail.focus()">Email</label></div>
        <div><input aria-label=Town><span style="background:#fff">Saving</span></div>""") as v:
        assert v.labels == ["Email"]
        assert (await v.type("Email", "a@b.example")).elements[0].value == "a@b.example"


async def test_a_frame_in_design_mode_is_one_field(visit):
    async with visit("""<iframe id=f title=Editor></iframe><iframe title=Plain srcdoc=Words></iframe>
        <script>f.contentDocument.designMode = 'on'</script>""") as v:
        assert (v.labels, v.page.focused) == (["Editor"], None)
        await v.type("Editor", "first")
        assert (await v.type("Editor", "second")).elements[0].value == "second"


async def test_a_custom_field_and_a_drawn_switch_are_named_from_outside(visit):
    async with visit("""<label for=a>Surname</label><x-field id=a></x-field>
        <x-field aria-label=City></x-field>
        <div><input type=checkbox aria-label="Dark mode" hidden><span onclick="this.previousSibling.click()"
            style="display: inline-block; width: 40px; height: 20px; background: grey"></span></div>
        <script>customElements.define('x-field', class extends HTMLElement {
            constructor() { super(); this.attachShadow({mode: 'open'}).innerHTML = '<input>' }
        })</script>""") as v:
        assert v.labels == ["Surname", "City", "Dark mode"]
