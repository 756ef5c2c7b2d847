"""A real browser for each module, and a loopback server whose pages each test writes."""

import asyncio
import threading
from contextlib import asynccontextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import pytest_asyncio

from stepscope.kinds.browser import questions
from stepscope.kinds.browser.driver import MoreActions
from stepscope.kinds.browser.login import log_in
from stepscope.kinds.browser.move import Move
from stepscope.kinds.browser.page import Action, Operation
from stepscope.kinds.browser.task import BrowserTask
from stepscope_adapters.chromium.browser import Chromium


class Web(ThreadingHTTPServer):
    """One server under two host names, which makes two origins."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.other = f"http://localhost:{self.server_port}"
        self.pages = {}
        self.asked = []
        self.closing = threading.Event()

    def add(self, path, body="", *, delay=0, status=200, **headers):
        """A status of None drops the connection."""
        self.pages[path] = (body, delay, status, {"Content_Type": "text/html; charset=utf-8", **headers})
        return self.origin + path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(f"http://{self.headers['Host']}{self.path}")
        body, delay, status, headers = self.server.pages.get(self.path.partition("?")[0], ("", 0, 404, {}))
        self.server.closing.wait(delay)
        if status is None:
            return
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(f"<!doctype html>{body}".encode() if body.startswith("<") else body.encode())

    def log_message(self, *_):
        pass


class Visitor:
    """Acts by label, and like a model only on what was offered."""

    def __init__(self, tab, page):
        self.tab = tab
        self.page = page

    @property
    def labels(self):
        return [element.label for element in self.page.elements]

    def find(self, label, near=""):
        [element] = [e for e in self.page.elements if e.label == label and near in (e.context or "")]
        return element

    async def look(self):
        self.page = await self.tab.observe()
        return self.page

    async def do(self, operation, element=None, **details):
        assert element is None or operation in element.operations
        index = element.index if element else None
        await self.tab.act(Action(operation=Operation(operation), element=index, **details))
        return await self.look()

    async def click(self, label, near=""):
        return await self.do("CLICK", self.find(label, near))

    async def type(self, label, text, near=""):
        return await self.do("TYPE_TEXT", self.find(label, near), text=text)

    async def select(self, label, entry):
        return await self.do("SELECT", self.find(label), option=self.find(label).options.index(entry) + 1)

    @property
    def offered(self):
        return list(questions.questions("", self.page)["operation"].options)

    async def play(self, *moves):
        """Make a solution's moves through the questions that a model is asked. Returns the text of #out."""
        await log_in(self.tab, BrowserTask.model_construct(login=[Move(**move) for move in moves]))
        await self.look()
        return await self.tab.evaluate("window.out?.textContent")

    async def scroll_through(self, direction="SCROLL_DOWN"):
        """Every page seen on the way to the end."""
        pages = [self.page]
        while (self.page.below if direction == "SCROLL_DOWN" else self.page.above).pixels:
            assert len(pages) < 40
            pages.append(await self.do(direction))
        return pages

    async def until(self, expression):
        async with asyncio.timeout(30):
            while not await self.tab.evaluate(expression):
                await asyncio.sleep(0.02)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with Chromium.launch() as chromium:
        yield chromium


@pytest.fixture
def web():
    with Web() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def visit(browser, web):
    @asynccontextmanager
    async def visit(html, **options):
        async with browser.open(web.add("/", html), **{"more": MoreActions(), **options}) as tab:
            yield Visitor(tab, await tab.observe())

    return visit
