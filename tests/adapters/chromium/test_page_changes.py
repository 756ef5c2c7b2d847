"""What counts as a change of the page, for progress and for staleness."""

import pytest

from stepscope.errors import StopAttempt
from stepscope.kinds.browser.driver import Stale
from stepscope.kinds.browser.page import Action, Operation
from stepscope.kinds.browser.stall_detection import StallDetector

pytestmark = pytest.mark.asyncio(loop_scope="module")

CHIPS = """<style>.on, .bg-gold, [data-state=yes], .lit, .ring {background:gold} .pop {animation:pop .1s}
    button svg {display:none} button:hover svg {display:inline} button:focus, button:hover {color:red}
    .ripple {position:absolute;width:9px;height:9px}</style><p id=clock>.</p>
    <div id=box><button>A<svg width=9 height=9 /></button><button>B<svg width=9 height=9 /></button>
    <button>C</button></div>"""


def each(script):
    return f"{CHIPS}<script>for (const b of box.children) {{ {script} }}</script>"


async def changes(v, labels, between=None):
    progress, changed = StallDetector(), []
    for label in labels:
        if between:
            await between()
        before, action = v.page, Action(operation=Operation.CLICK, element=v.find(label).index)
        changed.append(progress.after_action(before, action, await v.click(label)))
    return changed


@pytest.mark.parametrize(
    ("script", "selected"),
    [
        ("b.onclick = () => b.classList.toggle('on')", True),
        ("box.onclick = (e) => { e.target.closest('button').className = 'on'; box.innerHTML += '' }", True),
        ("b.onclick = () => setTimeout(() => b.classList.toggle('bg-gold'), 30)", None),
        ("b.onclick = () => b.dataset.state = 'yes'", None),
        ("b.onclick = () => b.style.borderColor = 'blue'", None),
        ("b.onclick = () => b.insertAdjacentHTML('beforeend', '<img width=9 height=9 src=/tick.png>')", None),
    ],
)
async def test_a_new_look_is_a_change(visit, script, selected):
    async with visit(each(script) + "<a class=on href=/>Home</a>") as v:
        assert await changes(v, "ABC") == [True] * 3
        assert [element.selected for element in v.page.elements] == [selected] * 3 + [None]


@pytest.mark.parametrize(
    "script",
    [
        "",
        "b.onclick = () => { b.classList.add('unstyled', 'pop'); b.dataset.at = Math.random() }",
        "b.onfocus = b.onblur = () => b.classList.toggle('ring')",
        "b.onmouseenter = b.onmouseleave = () => { b.classList.toggle('lit') }",
        "b.onmouseover = () => b.style.top = `${Math.random()}px`",
        "b.onmousedown = b.onmouseup = () => b.classList.toggle('on')",
        """b.onclick = () => { b.style.setProperty('--x', Math.random());
            b.insertAdjacentHTML('beforeend', '<span class=ripple></span>') }""",
    ],
)
async def test_effects_on_dead_buttons_are_no_change(visit, script):
    async with visit(each(script)) as v:
        for labels in ("ABC", "AAA"):
            with pytest.raises(StopAttempt, match="changed nothing"):
                await changes(v, labels)


async def test_a_look_that_a_timer_changes_is_no_change(visit):
    async with visit(f"""{CHIPS}<p id=face></p><input id=q><script>n = 0; setInterval(() => {{
        clock.classList.toggle('lit'); clock.style.width = `${{++n + 50}}px`; q.placeholder = `Try ${{n}}`;
        face.innerHTML = `<b style="margin:${{n % 9}}px">:</b>` }}, 60)</script>""") as v:

        async def tick():
            await v.until(f"n > {await v.tab.evaluate('n')}")

        await tick()
        await v.look()
        with pytest.raises(StopAttempt, match="changed nothing"):
            await changes(v, "ABC", tick)


@pytest.mark.parametrize(("shown", "is_clock"), [("`12:0${n}`", True), ("`${n} in the cart`", False)])
async def test_a_clock_slower_than_the_actions_is_told_from_a_redrawn_count(visit, shown, is_clock):
    async with visit(f"""{CHIPS}<script>n = 0; box.onclick = () => n++;
        setInterval(() => clock.textContent = {shown}, 60)</script>""") as v:
        for _ in range(3):
            await v.click("C")
            await v.until(f"clock.textContent === {shown}")
        assert bool((await v.look()).clocks) == is_clock


async def test_switching_one_chip_on_and_off_is_a_cycle(visit):
    async with visit(each("b.onclick = () => b.classList.toggle('bg-gold')")) as v:
        with pytest.raises(StopAttempt, match="same pages"):
            await changes(v, "A" * 9)


async def test_a_rotating_placeholder_is_the_same_field_but_a_new_question_is_not(visit):
    async with visit("""<input id=q placeholder=Search><input id=ask placeholder=Name><script>n = 0;
        setInterval(() => q.placeholder = `Search ${'x'.repeat(++n)}`, 60)</script>""") as v:
        await v.until(f"n > {await v.tab.evaluate('n')}")
        assert (await v.do("TYPE_TEXT", v.page.elements[0], text="hat")).elements[0].value == "hat"
        await v.tab.evaluate("new Promise((done) => setTimeout(() => done(ask.placeholder = 'Town')))")
        with pytest.raises(Stale, match="Town"):
            await v.type("Name", "Ada")
