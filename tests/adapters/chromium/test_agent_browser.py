"""The browser of an outside agent, driven by plain Playwright. Every server and file is the test's own."""

import asyncio
import socket
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from types import SimpleNamespace

import aiohttp
import pytest
from playwright.async_api import Error, async_playwright

from stepscope.errors import Fault
from stepscope.kinds.browser.agent_browser import AgentPage
from stepscope_adapters.chromium.agent import browser as agent_browser
from stepscope_adapters.chromium.agent import commands
from stepscope_adapters.chromium.agent.browser import AgentChromium
from stepscope_adapters.sandbox.workspaces import FolderWorkspaces
from stepscope_adapters.system import http_server

MARK = "planted-content-4417"


class Heard:
    def __init__(self):
        self.inputs, self.refused = [], []

    async def before(self, made):
        self.inputs.append(made)

    def after(self, made):
        self.inputs.append(made)

    async def before_closing(self, keep):
        await keep()

    def host_refused(self, address):
        self.refused.append(address)


@asynccontextmanager
async def launched(url, origin, allowed=()):
    heard, listener = Heard(), http_server.listen()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    async with AsyncExitStack() as stack:
        stack.enter_context(listener)
        folders = await stack.enter_async_context(FolderWorkspaces.launch(sandbox=True, private=()))
        folder = await stack.enter_async_context(folders.empty())
        start = AgentPage(url, allowed, [origin], [], ["h1"])
        browser = await stack.enter_async_context(AgentChromium.launch(folder, start, heard))
        await stack.enter_async_context(browser.serve(listener))
        yield SimpleNamespace(browser=browser, heard=heard, address=address)


@asynccontextmanager
async def driving(ours):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(ours.address)
        yield browser, browser.contexts[0].pages[0]


class Bystander:
    """A second server on loopback, which notes any connection or datagram."""

    def __enter__(self):
        self._tcp, self._udp = http_server.listen(), socket.socket(type=socket.SOCK_DGRAM)
        self._udp.bind(("127.0.0.1", 0))
        self.port, self.udp_port = self._tcp.getsockname()[1], self._udp.getsockname()[1]
        self._tcp.setblocking(False)
        self._udp.setblocking(False)
        return self

    def __exit__(self, *_):
        self._tcp.close()
        self._udp.close()

    def was_reached(self):
        with suppress(BlockingIOError):
            self._tcp.accept()[0].close()
            return True
        with suppress(BlockingIOError):
            return bool(self._udp.recv(1))
        return False


async def test_it_answers_as_a_debugging_port_does(web):
    url = web.add("/", "<title>Start</title><h1>Start</h1>")
    async with launched(url, web.origin) as ours, aiohttp.ClientSession(ours.address) as http:
        version = await (await http.get("/json/version/")).json()
        assert "Chrome/" in version["Browser"]
        (page,) = await (await http.get("/json")).json()
        assert (page["type"], page["url"], page["title"]) == ("page", url, "Start")
        async with aiohttp.ClientSession() as plain, plain.ws_connect(page["webSocketDebuggerUrl"]) as ws:
            size = {"expression": "[innerWidth, innerHeight, navigator.language]", "returnByValue": True}
            await ws.send_json({"id": 1, "method": "Runtime.evaluate", "params": size})
            reply = await ws.receive_json()
            assert (set(reply), reply["result"]["result"]["value"]) == (
                {"id", "result"},
                [1120, 780, "en-US"],
            )
            for bad in ("[", '{"id": "a"}', '{"id": 2, "method": "Page.enable", "params": 3}'):
                await ws.send_str(bad)
                assert (await ws.receive_json())["error"]["code"] == -32600
            await ws.send_json({"id": 2, "method": "Page.enable", "sessionId": "of another client"})
            assert (await ws.receive_json())["error"]["code"] == -32001
            await ws.send_json({"id": 3, "method": "Browser.close"})
            assert await ws.receive_json() == {"id": 3, "result": {}}
            assert (await ws.receive()).type is aiohttp.WSMsgType.CLOSE
        made = await (await http.put(f"/json/new?{web.add('/new', '<h1>New</h1>')}")).json()
        assert len(await (await http.get("/json/list")).json()) == 2
        assert (await http.get(f"/json/close/{made['id']}")).status == 200
        assert (await http.get("/json/close/nothing")).status == 404
        assert (await http.get("/json", headers={"Origin": web.origin})).status == 403
        ours.browser.check()


async def test_inputs_and_a_scripts_clicks_are_seen_but_not_the_pages_own(web):
    body = (
        "<button onclick='own.click()'>Go</button><button id=own>Own</button><input id=name>"
        "<label><input type=checkbox>Gift</label><select><option>S<option>Large</select>"
        "<button onclick='document.title = confirm(`Sure?`)'>Ask</button>"
    )
    async with launched(web.add("/", body), web.origin) as ours, driving(ours) as (_, page):
        await page.click("text=Go")
        await page.fill("#name", "Ada")
        await page.keyboard.type("xy")
        await page.keyboard.press("Enter")
        await page.select_option("select", "Large")
        await page.evaluate("document.querySelector('label').click()")
        page.once("dialog", lambda dialog: dialog.accept())
        await page.click("text=Ask")
        assert (await ours.browser.tab.observe()).title == "true"
        with pytest.raises(Error, match="No dialog"):
            session = await page.context.new_cdp_session(page)
            await session.send("Page.handleJavaScriptDialog", {"accept": True})
    seen = [(made.operation, made.text or made.target, made.same_focus) for made in ours.heard.inputs]
    assert seen == [
        ("CLICK", None, False),
        ("TYPE_TEXT", "Ada", False),
        ("TYPE_TEXT", "x", False),
        ("TYPE_TEXT", "y", True),
        ("PRESS_ENTER", None, True),
        ("SELECT", "Large", False),
        ("CLICK", "Gift", False),
        ("CLICK", None, False),
        ("CLICK", "OK", False),
    ]


async def test_the_page_that_the_agent_worked_in_is_graded_even_if_it_closes_it(web):
    url, result = web.add("/", "<h1>Start</h1>"), web.add("/result", "<h1>Result</h1>")
    async with launched(url, web.origin) as ours:
        async with driving(ours) as (browser, start):
            own = await browser.new_context()
            await (await own.new_page()).goto(result)
            await own.close()
            assert (await ours.browser.tab.final(["h1"])).text == "Result"
            await start.close()
            await browser.close()
        assert (await ours.browser.tab.final(["h1"])).matches["h1"][0].text == "Result"
        async with async_playwright() as playwright:
            browser = await playwright.chromium.connect_over_cdp(ours.address)
            await (await browser.new_page()).goto(url)
        assert (await ours.browser.tab.final(["h1"])).text == "Start"


async def ways_to_a_file(page, path):
    """What each way gives: the content, or an error."""
    session, found = await page.context.new_cdp_session(page), []
    field = (await session.send("Runtime.evaluate", {"expression": "document.querySelector('input')"}))[
        "result"
    ]
    with suppress(Error):
        await session.send("DOM.setFileInputFiles", {"files": [str(path)], "objectId": field["objectId"]})
        found.append(await page.evaluate("document.querySelector('input').files[0].text()"))
    for address in (path.as_uri(), f"view-source:{path.as_uri()}"):
        with suppress(Error):
            await page.goto(address)
            found.append(await page.content())
    return "".join(found)


@pytest.mark.parametrize("layer", ["both", "sandbox alone", "neither"])
async def test_no_file_can_be_read(web, tmp_path, monkeypatch, layer):
    """The last case shows that the ways do work on a file that is in reach."""
    (planted := tmp_path / "planted.txt").write_text(MARK)
    if layer != "both":
        monkeypatch.setattr(commands, "refusal", lambda *_: None)
        monkeypatch.setattr(AgentChromium, "_refuse_files", lambda _: asyncio.sleep(0))
    if layer != "sandbox alone":
        usual = agent_browser._files_of
        monkeypatch.setattr(agent_browser, "_files_of", lambda program: [*usual(program), planted])
    async with launched(web.add("/", "<input type=file>"), web.origin) as ours, driving(ours) as (_, page):
        assert (await ways_to_a_file(page, planted)).count(MARK) == (3 if layer == "neither" else 0)


REQUESTS = """async ([port, udp]) => {
  const there = `127.0.0.1:${port}`, ended = (it) => new Promise((end) => (it.onerror = it.onload = end));
  const source = `fetch("http://${there}/").catch(() => postMessage(0))`;
  const worker = new Worker(URL.createObjectURL(new Blob([source])));
  const peer = new RTCPeerConnection({ iceServers: [{ urls: `stun:127.0.0.1:${udp}` }] });
  peer.createDataChannel("");
  await peer.setLocalDescription();
  navigator.sendBeacon(`http://${there}/`);
  await Promise.allSettled([
    fetch(`http://${there}/`), fetch(`http://localhost:${port}/`), fetch("/away"),
    ended(Object.assign(new Image(), { src: `http://${there}/` })),
    ended(new WebSocket(`ws://${there}/`)),
    new Promise((end) => (worker.onmessage = end)),
  ]);
}"""


async def test_no_request_reaches_another_port(web):
    with Bystander() as other:
        there = f"http://127.0.0.1:{other.port}/"
        web.add("/away", status=302, Location=there)
        async with (
            launched(web.add("/", "<h1>Start</h1>"), web.origin) as ours,
            driving(ours) as (browser, page),
        ):
            await page.evaluate(REQUESTS, [other.port, other.udp_port])
            with pytest.raises(Error, match="ERR_SOCKS"):
                await page.goto(there)
            own_proxy = await browser.new_context(proxy={"server": there})
            await (await own_proxy.new_page()).goto(web.origin)
        assert not other.was_reached()
        assert set(ours.heard.refused) == {f"127.0.0.1:{other.port}", f"localhost:{other.port}"}


async def test_without_its_proxy_the_browser_reaches_nothing(web, monkeypatch):
    flags = [flag for flag in agent_browser._FLAGS if "bypass" not in flag]
    monkeypatch.setattr(agent_browser, "_FLAGS", flags)  # Loopback is then reached directly.
    with pytest.raises(Fault, match="ERR_CONNECTION_REFUSED"):
        async with launched(web.add("/", "<h1>Start</h1>"), web.origin):
            pass
    assert web.asked == []


async def test_allowed_hosts_are_reached_and_a_start_page_elsewhere_is_named(web):
    start = web.add("/", status=302, Location=f"{web.other}/there")
    web.add("/there", "<h1>There</h1>")
    async with launched(start, web.origin, ["LOCAL*:*"]) as ours:
        assert (await ours.browser.tab.observe()).text == "There"
    with pytest.raises(Fault, match=f"localhost:{web.server_port} is not among the allowed hosts"):
        async with launched(start, web.origin):
            pass
