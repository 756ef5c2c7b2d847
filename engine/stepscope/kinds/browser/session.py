"""Opens a browser task's start page in a tab of the run's shared browser."""

import glob
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from stepscope import plugins
from stepscope.attempt.context import AttemptContext
from stepscope.data import Json
from stepscope.kinds.app_session import serving
from stepscope.kinds.browser import storage_state
from stepscope.kinds.browser.driver import Browser, MoreActions, Tab
from stepscope.kinds.browser.history import History
from stepscope.kinds.browser.login import log_in
from stepscope.kinds.browser.secret_tab import SecretTab
from stepscope.kinds.browser.site_watch import SiteWatch
from stepscope.kinds.browser.task import BrowserTask
from stepscope.log import events as ev


@dataclass
class BrowserSession:
    """`BrowserSession` is an open tab with its goal and its history, which a teacher takes over as it is."""

    task: BrowserTask
    tab: Tab
    url: str
    goal: str
    site: SiteWatch
    history: History = field(default_factory=History)
    has_acted: bool = False


def driver() -> type[Browser]:
    found: type[Browser] = plugins.load("environments", "browser")
    return found


async def shared_browser(attempt: AttemptContext) -> Browser:
    return await attempt.services.shared("browser", driver().launch)


async def start_url(attempt: AttemptContext, task: BrowserTask) -> str:
    """The task's `url`, in its site or app, and with its secrets filled in."""
    url = task.url
    if attempt.app:
        return f"{attempt.app.url}/{attempt.secrets.in_url(url).lstrip('/')}"
    if task.site:
        with attempt.clock.paused():
            browser, private = await shared_browser(attempt), {*attempt.host.private, *attempt.suite.private}
            url = f"{await browser.serve(task.site, private)}/{url.lstrip('/')}"
    return attempt.secrets.in_url(url)


def allowed_hosts(attempt: AttemptContext) -> list[str] | None:
    """The task's app is always among them."""
    allowed = attempt.suite.browser.allowed_hosts
    if allowed is None or attempt.app is None:
        return allowed
    return [*allowed, glob.escape(urlsplit(attempt.app.url).netloc.rpartition("@")[2])]


def saved_login(attempt: AttemptContext, task: BrowserTask, url: str) -> Json | None:
    path = task.storage_state
    return storage_state.for_start(attempt, path, url, served=task.shared_site is None) if path else None


@asynccontextmanager
async def open_tab(attempt: AttemptContext, task: BrowserTask, url: str) -> AsyncIterator[Tab]:
    """The start page, after any login. The tab shows secrets as they are."""
    with attempt.clock.paused():
        browser = await shared_browser(attempt)
    options = attempt.suite.browser
    async with browser.open(
        url,
        allowed_hosts=allowed_hosts(attempt),
        ignore=task.ignore,
        viewport=attempt.suite.browser.viewport,
        storage_state=saved_login(attempt, task, url),
        more=MoreActions(task.uploads, task.brief, options.address_bar) if options.more_actions else None,
    ) as tab:
        if task.login:
            with attempt.clock.paused():
                await log_in(with_secrets(attempt, tab, url, task.model_dump_json(include={"login"})), task)
        yield tab


def with_secrets(attempt: AttemptContext, tab: Tab, url: str, usable_in: str = "") -> Tab:
    """A tab that shows no secret, and types those that `usable_in` names."""
    secrets = attempt.secrets
    return SecretTab(tab, secrets, attempt.unseen, secrets.named_in(usable_in), url) if secrets else tab


async def read_goal(attempt: AttemptContext, task: BrowserTask, tab: Tab) -> str:
    """Starts the episode, if the task has one."""
    goal = task.brief
    if task.episode:
        stated = await tab.evaluate(task.episode.start)
        goal = task.goal or str(stated)
        attempt.emit(ev.GoalRead(goal=goal))
    return attempt.unseen.scrub_text(goal)


@asynccontextmanager
async def open_session(attempt: AttemptContext, task: BrowserTask) -> AsyncIterator[BrowserSession]:
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(serving(attempt, task))
        url = await start_url(attempt, task)
        opened = await stack.enter_async_context(open_tab(attempt, task, url))
        # A secret that only the login or the app names is not the model's to type.
        named = attempt.unseen.scrub_record(task).model_dump_json(exclude={"login", "app_table"})
        tab = with_secrets(attempt, opened, url, named)
        goal = await read_goal(attempt, task, tab)
        yield BrowserSession(task, tab, url, goal, SiteWatch(attempt, task, tab, url))
