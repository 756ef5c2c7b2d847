"""A step on Django admin, Trac and Datasette, beside a plain Playwright loop and browser-use.

All three follow the same links on the same server, which a model names at once. None takes a screenshot.
"""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tomllib
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import httpx
from playwright.sync_api import sync_playwright

from benchmarks.clicking import StepTimer, all_passed
from benchmarks.figure import Figure
from benchmarks.spending import scratch_project
from stepscope.suite.schema import USUAL_VIEWPORT
from stepscope_adapters.chromium import executable
from support.model_server import system_one
from support.project import until

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/apps"
STEPS = 24
ROUNDS = 8
ROUNDS_OF_BROWSER_USE = (1, 5)  # One of these takes as long as two rounds of all the others.
TARGET = 0.5
_FIND = """{
  const link = [...document.links].find((link) => link.textContent.trim() === %s && link.checkVisibility());
  link.scrollIntoView({ block: "nearest" });
  const { left, top, width, height } = link.getClientRects()[0];
  JSON.stringify([left + width / 2, top + height / 2]);
}"""


@dataclass(frozen=True)
class Walk:
    title: str
    app: str
    start: str
    links: list[str]
    end: str
    """A part of the last page's address."""
    database: str = ""
    insert: str = ""
    """Adds the row numbered `?`, so that there are enough to walk through."""
    login: tuple[tuple[str, str], ...] = ()


WALKS = [
    Walk(
        "Django admin",
        "django",
        "/admin/catalog/vendor/",
        [link for n in range(STEPS // 2) for link in ("Vendors", f"A{n:02}")],
        "/vendor/15/change/",
        "shop.db",
        "INSERT INTO catalog_vendor (name) SELECT printf('A%02d', ?1) WHERE ?1 < 12",
        (("Username", "admin"), ("Password", "tin-kettle-42")),
    ),
    Walk(
        "Trac",
        "trac",
        "/ticket/1",
        ["Next Ticket"] * STEPS,
        f"/ticket/{STEPS + 1}",
        "db/trac.db",
        "INSERT INTO ticket (summary, type, status, time, changetime) VALUES (?, 'task', 'new', 1, 1)",
    ),
    Walk("Datasette", "datasette", "/trees/trees?_size=5", ["Next page"] * STEPS, f"_next={5 * STEPS}"),
]


class Guide(StepTimer):
    """Names the walk's next link."""

    def __init__(self, walk):
        super().__init__(self._next)
        self._links = walk.links

    def _next(self, request):
        link = next(iter(self._links[len(self.arrivals) - 1 :]), None)
        if "questions" not in request.json:
            return {"click": link}
        if link is None:
            return system_one(request, operation="DONE")
        target = request.option("click_target", f"{link} (link")
        assert target, request.options("click_target")
        return system_one(request, operation="CLICK", click_target=target)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, timeout=60)


@contextmanager
def serving(walk, state):
    """The app as examples/apps starts it."""
    app, port = tomllib.loads((EXAMPLE / "suite.toml").read_text())["apps"][walk.app], free_port()
    shutil.copytree(EXAMPLE / app["seed"], state)
    if walk.insert:
        with closing(sqlite3.connect(state / walk.database)) as database, database:
            database.executemany(walk.insert, [(n,) for n in range(STEPS)])
    env = os.environ | app.get("env", {}) | {"PORT": str(port), "STATE": str(state)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        app["start"], shell=True, cwd=EXAMPLE, env=env, start_new_session=True, **quiet
    ) as server:
        try:
            until(lambda: answers(f"http://127.0.0.1:{port}/"))
            yield f"http://127.0.0.1:{port}{walk.start}"
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@contextmanager
def start_page(walk, url):
    """The page after any login, and the address at which another program can drive it."""
    with sync_playwright() as playwright:
        port = free_port()
        browser = playwright.chromium.launch_persistent_context(
            "",
            executable_path=executable.required(),
            args=["--no-pings", f"--remote-debugging-port={port}"],
            viewport=USUAL_VIEWPORT.model_dump(),
        )
        (page,) = browser.pages
        page.goto(url)
        for label, text in walk.login:
            page.get_by_label(label).first.fill(text)
        if walk.login:
            page.get_by_role("button", name="Log in").click()
            page.wait_for_url(url)
        yield page, f"http://127.0.0.1:{port}"
        page.wait_for_url(lambda address: walk.end in address)
        browser.close()


def plain_loop(walk, url, guide):
    with start_page(walk, url) as (page, _), httpx.Client() as client:
        while link := client.post(guide.url, json={"page": page.locator("body").aria_snapshot()}).json()[
            "click"
        ]:
            page.get_by_role("link", name=link, exact=True).first.click()
            page.wait_for_load_state()


def bare_loop(walk, url, guide):
    """The floor: send the model the page's plain text, click the link and wait for its page to load."""
    with start_page(walk, url) as (page, _), httpx.Client() as client:
        session = page.context.new_cdp_session(page)
        while True:
            text = session.send("Runtime.evaluate", {"expression": "document.body.innerText"})["result"]
            if not (link := client.post(guide.url, json={"page": text["value"]}).json()["click"]):
                return
            found = session.send("Runtime.evaluate", {"expression": _FIND % json.dumps(link)})
            with page.expect_event("load"):
                page.mouse.click(*json.loads(found["result"]["value"]))


def browser_use(walk, url, guide):
    python = ROOT / "build/agents/venvs/browser-use/bin/python"
    with start_page(walk, url) as (page, cdp_url), scratch_project() as project:
        env = {"HOME": str(project.folder), "PATH": os.environ["PATH"], "BROWSER_USE_LOGGING_LEVEL": "result"}
        env |= tomllib.loads((ROOT / "examples/agents/browser-use.toml").read_text())["models"][
            "browser-use"
        ]["env"]
        script = Path(__file__).with_name("browser_use_steps.py")
        with subprocess.Popen(
            [python, "-P", script, cdp_url, guide.url], env=env, cwd=project.folder
        ) as steps:
            while steps.poll() is None:  # Playwright must go on reading its events.
                page.wait_for_timeout(500)
        assert steps.returncode == 0


def ours(walk, url, guide):
    task = {"id": "walk", "kind": "browser", "url": url, "goal": "Walk.", "expect": {"urls": f"*{walk.end}*"}}
    if walk.login:
        task["login"] = [*({"type": text, "into": label} for label, text in walk.login), {"click": "Log in"}]
    with scratch_project() as project:
        model = {"api": "systemone", "model": "instant", "base_url": guide.url, "max_options": 10_000}
        project.suite(models={"instant": model}, tasks=[task])
        project.run("--no-screenshots")
        all_passed(project)


def on_app(walk):
    steps = {ours: [], plain_loop: [], bare_loop: [], browser_use: []}
    with scratch_project() as project, serving(walk, project.folder / "state") as url, Guide(walk) as guide:
        # A machine's speed can change within seconds, so they take short turns, and all rounds weigh alike.
        for number in range(ROUNDS):
            for client, medians in steps.items():
                if client is not browser_use or number in ROUNDS_OF_BROWSER_USE:
                    client(walk, url, guide)
                    medians.append(median(guide.step_ms()))
    own, plain, floor, framework = map(mean, steps.values())
    measure = f"Browser step on {walk.title}, beside a plain Playwright loop"
    yield Figure(measure, own, "ms", plain, TARGET, floor)
    yield Figure("  beside browser-use's observe and act", own, "ms", framework, TARGET)


def measure():
    return [figure for walk in WALKS for figure in on_app(walk)]
