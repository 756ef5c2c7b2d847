import pytest

from stepscope.kinds.browser.driver import Refused
from stepscope_adapters.chromium import page_waits

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.mark.parametrize("before", ["", "<nav><a href=/>Home</a></nav>"])
async def test_controls_that_render_well_after_the_load(visit, before):
    async with visit(f"""{before}<div id=app></div>
        <script>setTimeout(() => app.innerHTML = '<button>Start</button>', 600)</script>""") as v:
        assert "Start" in v.labels


async def test_a_page_is_not_read_before_its_slow_scripts_have_run(visit, web, monkeypatch):
    monkeypatch.setattr(page_waits, "WORK_SECONDS", 0.3)
    web.add("/slow.js", "fold.textContent = 'Unfold'", delay=1.5, Content_Type="text/javascript")
    async with visit("<button id=fold>Fold</button><script src=/slow.js></script>") as v:
        assert v.labels == ["Unfold"]


@pytest.mark.parametrize(
    "work",
    [
        "setTimeout(() => setTimeout(show, 150), 150)",
        "fetch('/slow').then((r) => r.text()).then(() => fetch('/slow')).then(() => setTimeout(show, 99))",
        "x = new XMLHttpRequest; x.open('GET', '/slow'); x.onload = () => setTimeout(show, 99); x.send()",
        "import('/slow.js').then(show)",
        "const nap = () => new Promise((done) => setTimeout(done, 120)); nap().then(nap).then(show)",
        "let n = 0; const id = setInterval(() => ++n === 3 && (clearInterval(id), show()), 13)",
        "out.ontransitionend = show; out.style.marginLeft = '99px'",
    ],
)
async def test_late_rendering_that_a_click_set_off(visit, web, work):
    web.add("/slow", "x", delay=0.2)
    web.add("/slow.js", "0", delay=0.3, Content_Type="text/javascript")
    async with visit(f"""<button id=b>Go</button><p id=out style="transition:margin .8s"></p><script>
        const show = () => out.textContent = 'Arrived'; b.onclick = () => {{ {work} }}</script>""") as v:
        assert "Arrived" in (await v.click("Go")).text


DATABASE = """const done = (request) => new Promise((go) => request.onsuccess = () => go(request.result));
    async function work() {
      const opening = indexedDB.open('notes');
      opening.onupgradeneeded = () => opening.result.createObjectStore('notes');
      const database = await done(opening);
      for (let batch = 0; batch < 20; batch++) {
        const notes = database.transaction('notes', 'readwrite').objectStore('notes');
        for (let n = 0; n < 20; n++) await done(notes.put('A note', n));
      }
      out.textContent = 'Stored';
    }"""


@pytest.mark.parametrize("start", ["work()", "b.onclick = work"])
async def test_a_page_is_read_after_its_work_with_indexeddb(visit, start):
    async with visit(f"<button id=b>Go</button><p id=out></p><script>{DATABASE}; {start}</script>") as v:
        assert "Stored" in (v.page if start == "work()" else await v.click("Go")).text


@pytest.mark.parametrize(
    ("work", "left"),
    [
        ("", ""),
        ("new MessageChannel().port1.onmessage = () => {}", "rendering"),
        ("addEventListener('message', () => {})", "rendering"),
        ("requestIdleCallback(() => {})", "rendering"),
        ("scheduler.postTask(() => {})", "rendering"),
        ("navigator.storage.getDirectory()", "rendering"),
        ("new IntersectionObserver(() => {}).observe(out)", "frame"),
        ("document.createElement('canvas').toBlob(() => {})", "rendering"),
    ],
)
async def test_a_change_during_the_load_is_waited_out_only_if_untracked_work_may_follow(visit, work, left):
    async with visit(f"""<p id=out></p><script>{work};
        addEventListener('stepscope:work', (event) => window.left = event.detail.trim());
        out.textContent = 'Changed';
        queueMicrotask(() => {{ dispatchEvent(new Event('stepscope:work?'));
          document.title = `Left: ${{window.left}}.` }})</script>""") as v:
        assert v.page.title == f"Left: {left}."


async def test_suggestions_after_a_debounce_and_a_request(visit, web):
    web.add("/suggest", "Paris", delay=0.2)
    async with visit("""<input id=q aria-label=City><p id=out></p><script>let timer;
        q.oninput = () => { clearTimeout(timer); timer = setTimeout(async () => {
            out.textContent = await (await fetch('/suggest?' + q.value)).text() }, 300) }</script>""") as v:
        assert (await v.type("City", "Par")).text == "Paris"


async def test_a_chain_of_redirects_is_followed_to_its_end(visit, web):
    web.add("/a", status=302, delay=0.3, Location="/b")
    web.add("/b", "<meta http-equiv=refresh content='0;url=/c'>")
    web.add("/c", "<script>setTimeout(() => location = '/d', 100)</script>")
    web.add("/d", "<script src=/slow.js></script><p>The end")
    web.add("/slow.js", "0", delay=0.2, Content_Type="text/javascript")
    async with visit("<a href=/a>Go</a>") as v:
        assert (await v.click("Go")).text == "The end"


async def test_a_navigation_inside_a_frame(visit, web):
    web.add("/one", "<a href=/two>Next</a>")
    web.add("/two", "<script>setTimeout(() => document.body.append('Second'), 100)</script><body>", delay=0.3)
    async with visit(f"<iframe src='{web.other}/one'></iframe>") as v:
        assert (await v.click("Next")).text == "Second"


@pytest.mark.parametrize(
    "background",
    [
        "setInterval(tick, 10)",
        "setInterval(() => fetch('/slow').then(tick), 100)",
        "(function again() { tick(); setTimeout(again, 200) })()",
        "(function again() { tick(); requestAnimationFrame(again) })()",
        "(async () => { for (;;) { await new Promise((done) => setTimeout(done, 100)); tick() } })()",
        "(async () => { for (;;) { await fetch('/slow'); tick() } })()",
        "out.animate({rotate: '1turn'}, {duration: 300, iterations: Infinity})",
        "setTimeout(tick, 100000)",
        "(function again() { indexedDB.open('notes').onsuccess = () => setTimeout(again, 99, tick()) })()",
    ],
)
async def test_endless_background_work_is_not_waited_for(visit, web, monkeypatch, background):
    monkeypatch.setattr(page_waits, "WORK_SECONDS", 3600)  # so waiting for it would never end
    web.add("/slow", "x", delay=0.15)
    async with visit(f"""<button onclick="document.title += 'x'; run()">Go</button><p id=out></p><script>
        const tick = () => out.textContent = Date.now();
        const run = () => {{ {background} }}; run()</script>""") as v:
        assert (await v.click("Go")).title == "x"


async def test_a_long_poll_costs_the_cap_only_once(visit, web, monkeypatch):
    monkeypatch.setattr(page_waits, "WORK_SECONDS", 0.5)
    web.add("/poll", delay=3600)
    async with visit("""<a href=/?again>Reload</a>
        <button onclick="fetch('/poll?2'); document.title = 'ok'">Go</button>
        <script>fetch('/poll?1')</script>""") as v:
        monkeypatch.setattr(page_waits, "WORK_SECONDS", 3600)
        assert (await v.click("Go")).title == "ok"
        assert (await v.click("Reload")).url.endswith("again")


async def test_a_link_that_never_answers_or_fails_leaves_the_page_usable(visit, web, monkeypatch):
    web.add("/never", delay=3600)
    web.add("/broken", status=None)
    web.add("/empty", status=204)
    async with visit("<a href=/never>Never</a> <a href=/broken>Broken</a> <a href=/empty>Empty</a>") as v:
        with pytest.raises(Refused, match="could not be loaded"):
            await v.click("Broken")
        assert (await v.look()).url == f"{web.origin}/"
        assert (await v.click("Empty")).url == f"{web.origin}/"
        monkeypatch.setattr(page_waits, "NAVIGATION_SECONDS", 0.5)
        with pytest.raises(Refused, match="did not load"):
            await v.click("Never")
        assert "Never" in (await v.look()).text


async def test_wait_lets_slower_work_finish(visit):
    async with visit("<button onclick='setTimeout(() => document.title = 1, 1200)'>Go</button>") as v:
        await v.click("Go")
        for _ in range(4):
            await v.do("WAIT")
        assert v.page.title == "1"
