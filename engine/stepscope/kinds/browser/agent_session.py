"""Opens a browser task's start page in a browser that an outside agent may drive."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from stepscope import plugins
from stepscope.attempt.context import AttemptContext, SandboxPolicy
from stepscope.errors import BadInput, Fault
from stepscope.kinds.browser import session
from stepscope.kinds.browser.agent_browser import AgentBrowser, AgentListener, AgentPage
from stepscope.kinds.browser.login import password_fields
from stepscope.kinds.browser.task import BrowserTask
from stepscope.kinds.coding.workspace import Workspace, Workspaces
from stepscope.log.events import Planned
from stepscope.suite.load import api_of
from stepscope.suite.schema import Suite
from stepscope.suite.secrets import Secrets, placeholder


def is_outside(suite: Suite, model: str) -> bool:
    return "browse" in api_of(suite.models[model]).abilities


def prepare(suite: Suite, plan: Sequence[Planned], host: SandboxPolicy) -> dict[str, str]:
    """The checks for the attempts of outside agents. Returns the sandbox's version. Raises `BadInput`."""
    if not (players := {entry.task: entry.model for entry in plan if is_outside(suite, entry.model)}):
        return {}
    for task in suite.tasks:
        if task.id in players and (
            named := Secrets(suite.secrets).named_in(task.model_dump_json(include={"goal", "url"}))
        ):
            raise BadInput(
                f"task {task.id}: its goal or url names {placeholder(named[0])}, but {players[task.id]} is an"
                " outside agent and gets no secret; type it in `login`, or list other players in `models`"
            )
    try:
        return {"sandbox": _workspaces().sandbox() if host.sandbox else "none"}
    except BadInput as error:
        raise BadInput(
            f"{error}. With --no-sandbox an agent and its browser run unconfined instead"
        ) from error


@asynccontextmanager
async def empty_workspace(attempt: AttemptContext) -> AsyncIterator[Workspace]:
    private = {*attempt.host.private, *attempt.suite.private}
    launch = partial(_workspaces().launch, sandbox=attempt.host.sandbox, private=private)
    async with (await attempt.services.shared("empty workspaces", launch)).empty() as workspace:
        yield workspace


@asynccontextmanager
async def open_browser(
    attempt: AttemptContext, task: BrowserTask, url: str, listener: AgentListener
) -> AsyncIterator[AgentBrowser]:
    """A login is made in the run's shared browser, so that nothing which was typed is ever in this one."""
    allowed = attempt.suite.browser.allowed_hosts
    parts = urlsplit(url)
    own = (
        [f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"]
        if task.site or task.app or allowed is None
        else []
    )
    page = AgentPage(
        url, allowed or [], own, task.ignore, task.selectors, viewport=attempt.suite.browser.viewport
    )
    asked: set[str] = set()
    if task.login:
        async with session.open_tab(attempt, task, url) as tab:
            landed, state = await tab.observe(), await tab.login_state()
        page = replace(page, url=_without_secrets(attempt, landed.url) or url, login=state)
        asked = password_fields(landed)
    elif saved := session.saved_login(attempt, task, url):
        page = replace(page, login={**saved, "session": None})
    driver: type[AgentBrowser] = plugins.load("environments", "agent_browser")
    async with empty_workspace(attempt) as folder, driver.launch(folder, page, listener) as browser:
        if task.login and password_fields(await browser.tab.observe()) - asked:
            # The page after the login may have been the answer to a form, which its address does not give.
            await browser.load(url)
            if password_fields(await browser.tab.observe()) - asked:
                raise Fault(
                    "the login does not carry over to the agent's browser: the page asks for a password"
                    " again once it is loaded anew; end `login` on a page that can be reloaded"
                )
        yield browser


def _workspaces() -> type[Workspaces]:
    found: type[Workspaces] = plugins.load("environments", "workspaces")
    return found


def _without_secrets(attempt: AttemptContext, url: str) -> str | None:
    """A form that is sent with GET leaves what was typed in the address."""
    bare = urlsplit(url)._replace(query="", fragment="").geturl()
    return next((each for each in (url, bare) if attempt.unseen.scrub_text(each) == each), None)
