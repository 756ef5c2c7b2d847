"""Opens a browser task's start page in a tab of the run's shared browser."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from stepscope import plugins
from stepscope.attempt.context import AttemptContext
from stepscope.kinds.browser.driver import Browser, Tab
from stepscope.kinds.browser.history import History
from stepscope.kinds.browser.secret_tab import SecretTab
from stepscope.kinds.browser.task import BrowserTask
from stepscope.log import events as ev


@dataclass
class BrowserSession:
    """`BrowserSession` is an open tab with its goal and its history, which a teacher takes over as it is."""

    task: BrowserTask
    tab: Tab
    goal: str
    history: History = field(default_factory=History)
    has_acted: bool = False


def driver() -> type[Browser]:
    found: type[Browser] = plugins.load("environments", "browser")
    return found


async def shared_browser(attempt: AttemptContext) -> Browser:
    return await attempt.services.shared("browser", driver().launch)


@asynccontextmanager
async def open_session(attempt: AttemptContext, task: BrowserTask) -> AsyncIterator[BrowserSession]:
    with attempt.clock.paused():
        browser = await shared_browser(attempt)
        private = (*attempt.host.private, *attempt.suite.private)
        url = f"{await browser.serve(task.site, private)}/{task.url.lstrip('/')}" if task.site else task.url
    secrets, unseen, allowed = attempt.secrets, attempt.unseen, attempt.suite.browser.allowed_hosts
    url = secrets.in_url(url)
    async with browser.open(url, allowed_hosts=allowed, ignore=task.ignore) as tab:
        if secrets:
            usable = secrets.named_in(unseen.scrub_record(task).model_dump_json())
            tab = SecretTab(tab, secrets, unseen, usable, url)
        goal = task.brief
        if task.episode:
            stated = await tab.evaluate(task.episode.start)
            goal = task.goal or str(stated)
            attempt.emit(ev.GoalRead(goal=goal))
        yield BrowserSession(task, tab, unseen.scrub_text(goal))
