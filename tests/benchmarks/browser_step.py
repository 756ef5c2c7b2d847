"""A browser step of the real command, beside a plain Playwright loop on the same page, browser and server."""

from statistics import median

import httpx
from playwright.sync_api import sync_playwright

from benchmarks.clicking import PAGES, Clicker, all_passed
from benchmarks.figure import Figure
from benchmarks.spending import scratch_project
from stepscope.suite.schema import USUAL_VIEWPORT
from stepscope_adapters.chromium import executable

STEPS = 30
ROUNDS = 3
TARGETS = dict(zip(PAGES, (0.7, 0.25, 0.4), strict=True))


def plain_loop(server, html):
    with sync_playwright() as playwright, httpx.Client() as client:
        browser = playwright.chromium.launch(executable_path=executable.required(), args=["--no-pings"])
        page = browser.new_page(viewport=USUAL_VIEWPORT.model_dump())
        page.set_content(html)
        for _ in range(STEPS):
            answer = client.post(server.url, json={"page": page.locator("body").aria_snapshot()}).json()
            page.get_by_role("button", name=answer["click"]).click()
        assert page.inner_text("#count") == str(STEPS)
    return server.step_ms()


def ours(server, html, *flags):
    with scratch_project() as project:
        server.suite(project, html)
        project.run(*flags)
        all_passed(project)
        pictured = project.sql("SELECT count(screenshot) FROM steps")[0][0]
        assert pictured == (0 if flags else STEPS + 1)
    return server.step_ms()


def in_turns(*clients):
    """The typical step of each. They take turns, so that a busy moment falls on all."""
    times = [[client() for client in clients] for _ in range(ROUNDS)]
    return [median([step for steps in side for step in steps]) for side in zip(*times, strict=True)]


def on_page(name, html):
    with Clicker(STEPS) as server:
        bare, peer = in_turns(
            lambda: ours(server, html, "--no-screenshots"),
            lambda: plain_loop(server, html),
        )
    measure = f"Browser step, {name}, beside a plain Playwright loop"
    yield Figure(measure, bare, "ms", peer, TARGETS[name])
    with Clicker(STEPS, latency=0.18) as server:
        pictured, bare = in_turns(lambda: ours(server, html), lambda: ours(server, html, "--no-screenshots"))
    yield Figure("  with a screenshot and a 180 ms model, beside none", pictured, "ms", bare, 1.3)


def measure():
    return [figure for name, html in PAGES.items() for figure in on_page(name, html)]
