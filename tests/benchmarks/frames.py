"""A step on a page with 40 frames, one of them replaced all the time, beside a plain Playwright loop."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from playwright.sync_api import Error, sync_playwright

from benchmarks.browser_step import in_turns
from benchmarks.clicking import PAGES, Clicker, all_passed
from benchmarks.figure import Figure
from benchmarks.spending import scratch_project
from stepscope.suite.schema import USUAL_VIEWPORT
from stepscope_adapters.chromium import executable
from stepscope_adapters.chromium.file_server import FileServer

STEPS = 15
_FRAMES = "".join(f'<iframe src="card.html?{n}" width=120 height=60></iframe>' for n in range(39))
_ADVERT = """<div id=slot></div><script>setInterval(() =>
    slot.innerHTML = `<iframe src="advert.html?${Date.now()}" width=120 height=60></iframe>`, 100)</script>"""
FILES = {
    "index.html": PAGES["11 elements"] + _FRAMES + _ADVERT,
    "card.html": "<!doctype html><a href=#more>More</a>",
    "advert.html": "<!doctype html><p>Buy now",
}


def plain_loop(server):
    """A page's snapshot leaves its frames out, so each frame is asked for its own."""
    with TemporaryDirectory() as folder, sync_playwright() as playwright, httpx.Client() as client:
        for name, html in FILES.items():
            Path(folder, name).write_text(html)
        site = FileServer(Path(folder), ())
        browser = playwright.chromium.launch(executable_path=executable.required(), args=["--no-pings"])
        page = browser.new_page(viewport=USUAL_VIEWPORT.model_dump())
        page.goto(f"{site.origin}/index.html", wait_until="domcontentloaded")
        for _ in range(STEPS):
            snapshots = []
            for frame in page.frames:
                with suppress(Error):
                    snapshots.append(frame.locator("body").aria_snapshot(timeout=1000))
            answer = client.post(server.url, json={"page": snapshots}).json()
            page.get_by_role("button", name=answer["click"]).click()
        assert page.inner_text("#count") == str(STEPS)
        site.close()
    return server.step_ms()


def ours(server):
    with scratch_project() as project:
        for name, html in FILES.items():
            project.write(f"site/{name}", html)
        server.suite(project, FILES["index.html"])
        project.run("--no-screenshots")
        all_passed(project)
    return server.step_ms()


def measure():
    with Clicker(STEPS) as server:
        step, peer = in_turns(lambda: ours(server), lambda: plain_loop(server))
    return [
        Figure(
            "Browser step, 40 frames with one replaced every 0.1 s, beside Playwright", step, "ms", peer, 1
        )
    ]
