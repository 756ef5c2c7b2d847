import pytest

from stepscope.kinds.browser.driver import Refused

pytestmark = pytest.mark.asyncio(loop_scope="module")


def rows(name, count):
    return "".join(f"<div style='height:40px'><button>{name}{n}</button></div>" for n in range(count))


def names(**counts):
    return {f"{name}{n}" for name, count in counts.items() for n in range(count)}


def offered(pages):
    return {element.label for page in pages for element in page.elements}


def area(height, content, style=""):
    return f"<div style='height:{height}px;overflow:auto;{style}'>{content}</div>"


async def test_the_model_is_told_what_lies_off_screen_right_after_each_scroll(visit):
    async with visit(f"<style>html {{scroll-behavior:smooth}} body {{margin:0}}</style>{rows('a', 80)}") as v:
        assert (v.page.above.pixels, v.page.below.pixels, v.page.below.elements) == (0, 3200 - 780, 60)
        assert "a79" not in v.page.text
        assert (await v.do("SCROLL_DOWN")).above.model_dump() == {"pixels": 560, "elements": 14}
        for page in await v.scroll_through():
            assert page.above.elements + len(page.elements) + page.below.elements == 80
        assert "a79" in v.labels
        with pytest.raises(Refused, match="nothing more below"):
            await v.do("SCROLL_DOWN")


async def test_several_and_nested_scroll_areas_are_reached_both_ways(visit):
    nested = area(300, rows("c", 9) + area(120, rows("d", 8)) + rows("e", 4))
    side_by_side = area(200, rows("a", 12), "float:left;width:50%") + area(200, rows("b", 20))
    async with visit(side_by_side + rows("p", 13) + nested + rows("q", 30)) as v:
        everything = names(a=12, b=20, c=9, d=8, e=4, p=13, q=30)
        assert len(v.page.elements) + v.page.below.elements == len(everything)
        assert offered(await v.scroll_through()) == everything
        assert offered(await v.scroll_through("SCROLL_UP")) == everything


async def test_scroll_areas_in_frames(visit, web):
    web.add("/inner", area(100, rows("a", 6)) + rows("b", 12))
    async with visit(
        f"{rows('p', 25)}<iframe src='{web.other}/inner' height=250></iframe>{rows('q', 20)}"
    ) as v:
        assert len(v.page.elements) + v.page.below.elements == 63
        assert offered(await v.scroll_through()) == names(a=6, b=12, p=25, q=20)


async def test_an_app_whose_page_does_not_scroll_and_whose_sidebar_is_pinned(visit):
    sidebar = area(780, rows("s", 60), "position:fixed;top:0;right:0;width:200px")
    async with visit(f"<body style='margin:0;overflow:hidden'>{sidebar}{area(780, rows('m', 40))}") as v:
        assert offered(await v.scroll_through()) == names(s=60, m=40)


async def test_elements_under_sticky_bars_become_reachable(visit):
    async with visit(f"""<header style="position:sticky;top:0;height:260px;background:white"></header>
        {rows("a", 50)}
        <footer style="position:fixed;bottom:0;height:200px;width:100%;background:white"></footer>
        <div style="height:200px"></div>""") as v:
        assert "a10" not in v.labels
        assert offered(await v.scroll_through()) == names(a=50)


async def test_an_area_behind_an_overlay_is_not_scrolled(visit):
    async with visit(area(200, rows("a", 20)) + "<div style='position:fixed;inset:0'>Wait</div>") as v:
        assert (v.page.below.pixels, v.labels) == (0, [])


async def test_what_lies_sideways_is_offered_and_brought_into_view(visit):
    async with visit("""<div style="overflow-x:auto;width:300px;white-space:nowrap"><button>Near</button>
        <button style="margin-left:2000px" onclick="this.textContent = 'Hit'">Far</button></div>""") as v:
        assert v.find("Far").box is None
        assert "Hit" in (await v.click("Far")).text


async def test_one_long_text_is_read_a_screen_at_a_time(visit):
    lines = [f"line {n}" for n in range(200)]
    async with visit("<pre>" + "\n".join(lines) + "</pre>") as v:
        assert 30 < len(v.page.text.split("\n")) < 70
        seen = {line for page in await v.scroll_through() for line in page.text.split("\n")}
        assert seen == set(lines)


async def test_rows_that_load_on_scrolling_are_waited_for(visit, web):
    web.add("/more", "Loaded late", delay=0.2)
    async with visit("""<div style="height:1000px"></div><p id=end>.</p><script>
        new IntersectionObserver(async ([seen]) => {
            if (seen.isIntersecting) end.textContent = await (await fetch('/more')).text();
        }).observe(end)</script>""") as v:
        assert "Loaded late" in (await v.do("SCROLL_DOWN")).text


@pytest.mark.parametrize("style", ["", "columns:2"])
async def test_a_long_list_is_counted_and_hides_nothing_that_is_on_screen(visit, style):
    items = "".join(f"<li><a href=#{n}>{n}</a>" for n in range(300))
    async with visit(
        f"<ul style='{style}'>{items}<li><button style='position:fixed;top:0;right:0'>Chat"
    ) as v:
        assert len(v.page.elements) + v.page.below.elements == 301
        assert "Chat" in v.labels and ("160" in v.labels) == bool(style)


@pytest.mark.parametrize("holder", ["area", "frame"])
async def test_a_long_inner_list_and_the_page_take_turns(visit, web, holder):
    web.add("/inner", rows("s", 70))
    sidebar = area(300, rows("s", 70)) if holder == "area" else "<iframe src=/inner height=300></iframe>"
    async with visit(sidebar + rows("p", 35)) as v:
        for direction in ("SCROLL_DOWN", "SCROLL_UP"):
            pages = await v.scroll_through(direction)
            assert offered(pages) == names(s=70, p=35)
            assert offered(pages[:8]) >= names(p=35)


async def test_an_endless_list_starves_neither_the_page_nor_another_list(visit):
    endless = """<div style="height:200px;overflow:auto" onscroll="this.append(this.lastChild.cloneNode())"
        ><div style="height:400px"></div></div>"""
    async with visit(endless + rows("p", 20) + area(300, rows("s", 45)) + rows("q", 20)) as v:
        missing = names(p=20, s=45, q=20) - set(v.labels)
        for _ in range(45):
            missing -= offered([await v.do("SCROLL_DOWN")])
            if not missing:
                break
        assert not missing and v.page.below.pixels


async def test_the_count_of_a_long_list_follows_changes_far_below(visit):
    rows = "".join(f'<li><a href="/{n}">Row {n}</a></li>' for n in range(300))
    async with visit(f"<style>.short li:nth-child(n+201) {{display: none}}</style><ul>{rows}</ul>") as v:

        async def counted(script=""):
            await v.tab.evaluate(f"void ({script or 0})")
            page = await v.look()
            return len(page.elements) + page.below.elements

        assert await counted() == await counted() == 300
        assert await counted("document.links[250].removeAttribute('href')") == 299
        assert await counted("document.querySelector('li:last-child').remove()") == 298
        assert await counted("document.body.className = 'short'") == 200


async def test_a_style_alone_brings_a_dialog_out_of_a_long_list(visit):
    rows = "".join(f'<li><a href="/{n}">Row {n}</a></li>' for n in range(300))
    style = "button {display: none} .open button {display: block; position: fixed; top: 0; right: 0}"
    async with visit(f"<style>{style}</style><ul>{rows}<li>Last <button>Confirm</button></li></ul>") as v:
        await v.look()
        assert "Confirm" not in v.labels
        await v.tab.evaluate("void (document.body.className = 'open')")
        await v.look()
        assert "Confirm" in v.labels
