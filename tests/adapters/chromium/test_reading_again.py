"""A page that is read again gives what a first reading would, though much of it comes from the last one."""

import pytest

from stepscope.kinds.browser.driver import Stale

pytestmark = pytest.mark.asyncio(loop_scope="module")

LINKS = " ".join(f"<a id=l{n} href=#{n}>Item {n}</a>" for n in range(1000))
SWITCHES = ("deaf", "fade", "hide", "grow", "veil", "show")
BOXES = "".join(f"<input type=checkbox id={name} title={name}>" for name in ("cover", *SWITCHES))
OVER_THE_NEXT = "{ content: ''; position: absolute; margin-left: 2px; width: 46px; height: 20px }"
PAGE = f"""<style>
  .locked #l5, :has(#deaf:checked) #l5 {{ pointer-events: none }}
  :has(#cover:checked) #l4::after {OVER_THE_NEXT}
  #fade:checked ~ * #l5 {{ opacity: 0 }} #hide:checked ~ * #l5 {{ display: none }}
  #grow:checked ~ * #l5 {{ padding-left: 70px }}
  #veil:checked ~ main::after {{ content: ''; position: fixed; inset: 0 }}
  #tip {{ display: none; position: absolute; left: 200px; top: 70px; width: 90px; height: 40px }}
  #show:checked ~ #tip {{ display: block }}
</style>
{BOXES} <b id=count>0</b> <span id=chip>Chip</span> <main id=outer><p id=block>{LINKS}</p></main>
<div id=tip></div> <dialog id=ask><button>Yes</button></dialog>"""

CHANGES = [
    "count.textContent = 1",
    "l5.textContent = 'Another name'",
    "l5.ariaLabel = 'Named'",
    "l5.remove()",
    "block.prepend(l9)",
    "outer.className = 'locked'",
    "outer.ariaDisabled = 'true'",
    "outer.inert = true",
    *(f"document.getElementById('{name}').checked = true" for name in SWITCHES),
    "ask.showModal()",
    "scrollTo(0, 100)",
    "chip.setAttribute('ondblclick', 'go()')",
    "chip.role = 'dialog'",
    "block.ondblclick = () => {}",
]


def shown(page):
    return page.model_dump(exclude={"styling"})


@pytest.mark.parametrize("change", CHANGES)
async def test_a_change_in_or_around_a_block_of_links_is_seen(visit, change):
    async with visit(f"{PAGE}<script>{change}</script>") as fresh, visit(PAGE) as v:
        before = shown(v.page)
        assert shown(await v.look()) == before
        await v.tab.evaluate(f"void ({change})")
        assert shown(await v.look()) == shown(fresh.page) != before
        assert shown(await v.look()) == shown(fresh.page)


async def test_a_link_that_a_style_alone_has_covered_costs_one_stale_click_at_most(visit):
    """It is still offered, which shows that the last reading is used."""
    async with visit(PAGE) as v:
        await v.tab.evaluate("cover.checked = true")
        await v.look()
        link = v.find("Item 5")
        with pytest.raises(Stale):
            await v.do("CLICK", link)
        await v.look()
        assert "Item 5" not in v.labels and "Item 6" in v.labels


def block_of(link, style=""):
    return f"<p id=block style='{style}'>{' '.join(link.format(n) for n in range(150))}</p>"


LINK = "<a id=l{0} href=#{0}>Item {0}</a>"
COVER = "<div id=tip hidden style='position: fixed; background: red; inset: {}'></div>"
OTHER_PAGES = {
    "words from a style": (
        "<style>a::before { content: 'Off' } #on:checked ~ * a::before { content: 'ffO' }</style>"
        "<input type=checkbox id=on title=on>" + block_of("<a href=#{0}></a>"),
        "on.checked = true",
    ),
    "words in a shadow root": (
        block_of("<span id=l{0} role=link>Unseen</span>", "font-family: monospace")
        + "<script>for (const it of block.children) it.attachShadow({mode: 'open'}).append(it.id)</script>",
        "l5.shadowRoot.firstChild.data = 'no'",
    ),
    "no longer clipped away": (
        "<style>#l5 { position: absolute; clip: rect(0, 0, 0, 0); background: red }"
        "#on:checked ~ * #l5 { clip: auto }</style><input type=checkbox id=on title=on>" + block_of(LINK),
        "on.checked = true",
    ),
    "moved within a line": (
        "<style>a { display: inline-block; width: 90px } #l0:focus { margin-left: 9px }</style>"
        + block_of(LINK, "width: 980px"),
        "l0.focus()",
    ),
    "moved up past a link that is hidden": (
        "<style>p { font: 16px/20px monospace } #on:checked ~ * #long { display: none }</style>"
        "<input type=checkbox id=on title=on><div style='height: 20px; overflow: auto'>"
        + block_of(LINK, "margin: 0; width: 400px; min-height: 2000px").replace(
            "<a id=l1 ", f"<a id=long href=#>{'x' * 38}</a> <a id=l1 "
        )
        + "</div>",
        "on.checked = true",
    ),
    "slid in from the side": (
        "<style>p { text-indent: 400px } #on:checked ~ * p { text-indent: -2000px }</style>"
        "<input type=checkbox id=on title=on><div style='width: 400px; overflow: hidden'>"
        + block_of(LINK, "white-space: nowrap; width: 20000px")
        + "</div>",
        "on.checked = true",
    ),
    "scrolled under a cover": (
        block_of(LINK, "height: 40px; overflow: hidden") + COVER.format(0).replace(" hidden", ""),
        "block.scrollTop = 40",
    ),
    "covered outside the block": (
        block_of(LINK, "height: 9px") + COVER.format("50px auto auto 100px; width: 90px; height: 24px"),
        "tip.hidden = false",
    ),
}


@pytest.mark.parametrize("name", OTHER_PAGES)
async def test_nothing_outdated_is_kept_of_a_block_of_links(visit, name):
    page, change = OTHER_PAGES[name]
    async with visit(f"{page}<script>{change}</script>") as fresh, visit(page) as v:
        await v.tab.evaluate(f"void ({change})")
        assert shown(await v.look()) == shown(fresh.page)


LOOKS = 32
"""In so many looks, each link of a block has had its turn."""


async def test_each_link_of_two_blocks_is_checked_in_turn(visit):
    style = f"<style>:has(#one:checked) #l4::after, :has(#two:checked) #l6::after {OVER_THE_NEXT}</style>"
    boxes = "<input type=checkbox id=one title=one><input type=checkbox id=two title=two>"
    async with visit(style + boxes + block_of(LINK) + block_of("<a href=#{0}>No {0}</a>")) as v:
        for box, label in (("one", "Item 5"), ("two", "Item 7")):
            assert label in v.labels
            await v.tab.evaluate(f"{box}.checked = true")
            for _ in range(LOOKS):
                await v.look()
            assert label not in v.labels


@pytest.mark.parametrize(
    ("selector", "change"),
    [
        ("#on:checked ~ * #l140", "on.checked = true"),
        ("#l140:focus", "l140.focus({preventScroll: true})"),
    ],
)
@pytest.mark.parametrize(
    "move",
    [
        "position: fixed; top: 9px; right: 9px",
        "position: relative; top: -2400px; left: 300px",
        "display: inline-block; translate: 300px -2400px",
    ],
)
async def test_a_link_that_a_style_alone_brings_on_screen_is_offered(visit, selector, change, move):
    style = f"<style>p {{ line-height: 20px }} {selector} {{ {move} }}</style>"
    links = block_of(LINK + " and<br>")
    async with visit(f"{style}<input type=checkbox id=on title=on>{links}") as v:
        assert "Item 140" not in v.labels
        await v.tab.evaluate(f"void ({change})")
        await v.look()
        assert "Item 140" in v.labels


@pytest.mark.parametrize("is_moved_first", [False, True])
@pytest.mark.parametrize(
    ("links", "move"),
    [
        ("inline", "position: relative; left: -9999px"),
        ("inline", "position: relative; top: 2000px"),
        ("inline-block", "translate: -200vw"),
        ("inline-block", "scale: 0"),
    ],
)
async def test_a_link_that_a_style_alone_moves_away_or_back_is_seen_at_once(
    visit, links, move, is_moved_first
):
    state = ":not(:checked)" if is_moved_first else ":checked"
    style = f"<style>p a {{ display: {links} }} #on{state} ~ p :is(#l5, #l6, #l7) {{ {move} }}</style>"
    page = f"{style}<input type=checkbox id=on title=on><p style='width: 700px'>{LINKS}</p>"
    async with visit(page) as v, visit(f"{page}<script>on.checked = true</script>") as fresh:
        assert ("Item 6" in v.labels) != is_moved_first
        await v.tab.evaluate("on.checked = true")
        assert shown(await v.look()) == shown(fresh.page)
        assert ("Item 6" in v.labels) == is_moved_first


ROWS = {
    "a link": "<a class=it href=#{0}>Item {0}</a>",
    "an icon": "Row <button class=it aria-label='Item {0}' style='width: 20px; height: 20px'> </button>",
    "a hidden name": "Row <button class=it title='Item {0}' style='height: 20px'><b hidden>No</b></button>",
    "a name hidden further in": "Row <button class=it title='Item {0}'><i><b hidden>No</b></i></button>",
    "a name that the style hides": "Row <button class=it title='Item {0}'><b class=goes>No</b></button>",
    "a name of no size": "Row <button class=it style='font-size: 0; height: 20px'>Item {0}</button>",
    "an icon that the style shows": "Row <button class='it comes' title='Item {0}'></button>",
    "a field": "Row <input class=it aria-label='Item {0}'>",
    "plain text": "<span class=it>Item {0}</span>",
}


@pytest.mark.parametrize("row", ROWS)
@pytest.mark.parametrize("move", ["translate: 300px -4200px", "position: relative; inset: -4200px 0 0 300px"])
async def test_what_a_style_alone_moves_on_screen_from_a_long_list_is_seen(visit, row, move):
    style = f"li {{ height: 30px }} #on:checked ~ * #r145 .it {{ {move} }}"
    style += "#r145 .comes, #on:checked ~ * #r145 .goes { display: none }"
    block = ".it, #on:checked ~ * #r145 .comes { display: block; width: 90px; min-height: 18px }"
    rows = "".join(f"<li id=r{n}>{ROWS[row].format(n)}</li>" for n in range(150))
    page = f"<style>{style} {block}</style><input type=checkbox id=on title=on><ul>{rows}</ul>"
    async with visit(page) as v, visit(f"{page}<script>on.checked = true</script>") as fresh:
        assert "Item 145" not in [*v.labels, *v.page.text.splitlines()]
        await v.tab.evaluate("on.checked = true")
        assert shown(await v.look()) == shown(fresh.page)
        assert "Item 145" in [*v.labels, *v.page.text.splitlines()]


async def test_a_part_of_a_component_that_is_moved_on_screen_from_a_long_list_is_offered(visit):
    async with visit("""<div id=list></div><script>for (let n = 0; n < 150; n++) {
        list.appendChild(document.createElement('p')).attachShadow({mode: 'open'}).innerHTML =
          `<a href=#${n} style="display: block; height: 30px; translate: 0 ${n == 145 ? -6500 : 0}px">
            No ${n}</a>`
        }</script>""") as v:
        assert "No 145" in v.labels
