import pytest

from stepscope.errors import Fault
from stepscope.kinds.browser.driver import Refused
from stepscope.kinds.browser.page import Action, Operation

pytestmark = pytest.mark.asyncio(loop_scope="module")

HERE = ["127.0.0.*"]


@pytest.mark.parametrize(
    "opener",
    [
        "<a href=/new target=_blank>Open</a>",
        "<button onclick=\"setTimeout(() => window.open('/new', 'w', 'width=300'), 99)\">Open</button>",
        "<form action=/new target=_blank><button>Open</button></form>",
    ],
)
async def test_a_new_tab_is_followed_and_back_closes_it(visit, web, opener):
    web.add("/new", "<body><script>setTimeout(() => document.body.append('Fresh'), 99)</script>", delay=0.2)
    async with visit(opener) as v:
        page = await v.click("Open")
        assert (page.text, page.can_go_back) == ("Fresh", True)
        assert (await v.tab.screenshot()).startswith(b"\xff\xd8")
        assert (await v.tab.final([])).text == "Fresh"
        assert (await v.do("BACK")).url == f"{web.origin}/"
        assert (await v.tab.screenshot()).startswith(b"\xff\xd8")


async def test_a_popup_that_closes_itself_returns_to_its_opener(visit, web):
    web.add("/login", "<button onclick='opener.document.title = 1; window.close()'>Allow</button>")
    async with visit("<button onclick=\"window.open('/login')\">Sign in</button>") as v:
        for _ in range(5):  # closing races with the next look at the page
            await v.click("Sign in")
            assert (await v.click("Allow")).title == "1"


async def test_popups_written_by_their_opener_or_opening_with_a_dialog(visit, web):
    web.add("/loud", "<script>alert('Hello')</script><p>Quiet now")
    async with visit("""<button onclick="window.open().document.body.append('Written')">Blank</button>
        <a href=/loud target=_blank>Loud</a>""") as v:
        assert (await v.click("Blank")).text == "Written"
        await v.do("BACK")
        assert (await v.click("Loud")).text == "Hello"
        assert (await v.click("OK")).text == "Quiet now"


@pytest.mark.parametrize(
    "way_out",
    [
        "<a href='{other}/out'>Go</a>",
        "<a href=/redirect>Go</a>",
        "<a href='{other}/out' target=_blank>Go</a>",
        "<a href=/redirect target=_blank>Go</a>",
        "<button onclick=\"window.open().location = '{other}/out'\">Go</button>",
        "<button onclick=\"setTimeout(() => location = '{other}/out', 50)\">Go</button>",
        "<a href='{other}/out' target=f>Go</a><iframe name=f></iframe>",
    ],
)
async def test_other_hosts_are_refused_before_any_request(visit, web, way_out):
    web.add("/out", "<p>Outside")
    web.add("/in", "<p>Inside")
    web.add("/redirect", status=302, Location=f"{web.other}/out")
    async with visit(way_out.format(other=web.other) + "<a href=/in>Stay</a>", allowed_hosts=HERE) as v:
        with pytest.raises(Refused, match=r"localhost:\d+ is not among the allowed hosts"):
            await v.click("Go")
        assert (await v.look()).url == f"{web.origin}/"
        assert (await v.click("Stay")).text == "Inside"
    assert f"{web.other}/out" not in web.asked


async def test_an_embedded_frame_from_another_host_stays_empty(visit, web, browser):
    web.add("/out", "<p>Outside")
    url = web.add("/in", f"<p>Inside</p><iframe src='{web.other}/out'></iframe>")
    async with visit("<a href=/in>Here</a> <a href=/in target=_blank>There</a>", allowed_hosts=HERE) as v:
        assert (await v.click("Here")).text == "Inside"
        await v.do("BACK")
        assert (await v.click("There")).text == "Inside"
        assert f"{web.other}/out" not in web.asked
        async with browser.open(url) as free:
            assert (await free.observe()).text == "Inside\nOutside"


async def test_only_http_pages_are_opened(visit, web, tmp_path):
    (file := tmp_path / "note.html").write_text("private")
    async with visit(f"""<a href="{file.as_uri()}">File</a> <a href="mailto:a@b.example">Mail</a>
        <a href="data:text/html,hi" target=_blank>Data</a>
        <button onclick="location = 'about:blank'">Blank</button>
        <button onclick="location = window.URL.createObjectURL(
            new Blob(['x'], {{type: 'text/html'}}))">Blob</button>
        <a href="javascript:void(document.title = 'ran')">Script</a>""") as v:
        for label in ("File", "Mail", "Data", "Blank", "Blob"):
            with pytest.raises(Refused, match="only http and https"):
                await v.click(label)
            assert (await v.look()).url == f"{web.origin}/"
        assert (await v.click("Script")).title == "ran"


async def test_a_served_site_is_always_allowed_but_no_other_start_page(browser, web, tmp_path):
    (tmp_path / "index.html").write_text("Mine")
    async with browser.open(await browser.serve(tmp_path) + "/", allowed_hosts=[]) as tab:
        assert (await tab.observe()).text == "Mine"
    for url, why in {web.add("/"): "allowed hosts", (tmp_path / "index.html").as_uri(): "only http"}.items():
        with pytest.raises(Fault, match=why):
            async with browser.open(url, allowed_hosts=[]):
                pass
    assert web.asked == []


async def test_a_new_tab_with_no_content_is_not_waited_for(visit, web):
    web.add("/empty", status=204)
    web.add("/slow", "<p>Arrived", delay=0.7)
    async with visit("""<a href=/empty target=_blank>Link</a> <a href=/slow target=_blank>Slow</a>
        <button onclick="window.open('/empty')">Script</button>""") as v:
        for label in ("Link", "Script"):  # waiting to the end would be a refusal
            assert (await v.click(label)).url == f"{web.origin}/"
        assert (await v.click("Slow")).text == "Arrived"


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (503, "<a href=/>Retry</a>"),
        (408, "<a href=/>Retry</a>"),
        (429, "<a href=/>Retry</a>"),
        (404, "<p>Gone"),
    ],
)
async def test_a_start_page_that_is_an_error_is_a_fault(browser, web, status, body):
    with pytest.raises(Fault, match=f"it answers HTTP {status}"):
        async with browser.open(web.add("/", body, status=status)):
            pass


async def test_an_error_status_is_no_fault_on_a_page_that_works_or_after_an_action(browser, web):
    web.add("/down", "<p>Down", status=503)
    async with browser.open(web.add("/", "<a href=/down>Sign in</a>", status=401)) as tab:
        await tab.observe()
        await tab.act(Action(operation=Operation.CLICK, element=1))
        assert (await tab.observe()).text == "Down"
