"""Browser tasks as a task kind."""

from collections.abc import Sequence

from stepscope import plugins
from stepscope.attempt import Attempt, Ending, Host
from stepscope.browser.driver import Browser
from stepscope.browser.loop import BrowserLoop
from stepscope.browser.task import BrowserTask
from stepscope.events import Planned, Role
from stepscope.kind import Control, Kind, is_false_done, passes
from stepscope.suite.schema import Suite


def _driver() -> type[Browser]:
    driver: type[Browser] = plugins.load("environments", "browser")
    return driver


class BrowserKind(Kind):
    task_type = BrowserTask
    budgets = ("seconds", "actions", "decisions", "cost_usd")
    played_by = frozenset({"decide"})

    @staticmethod
    def cast(suite: Suite, planned: Planned) -> dict[str, Role]:
        return {suite.models[planned.model].text_helper or planned.model: "helper", planned.model: "player"}

    @staticmethod
    def prepare(suite: Suite, plan: Sequence[Planned], host: Host) -> dict[str, str]:
        return {"browser": _driver().prepare()}

    @staticmethod
    async def play(attempt: Attempt) -> Ending:
        task = attempt.task
        assert isinstance(task, BrowserTask)
        with attempt.clock.aside():
            browser = await attempt.services.shared("browser", _driver().launch)
            url = f"{await browser.serve(task.site)}/{task.url.lstrip('/')}" if task.site else task.url
        async with browser.open(
            url, allowed_hosts=attempt.suite.browser.allowed_hosts, ignore=task.ignore
        ) as tab:
            return await BrowserLoop(attempt, task, tab).play()

    @staticmethod
    def controls(task: BrowserTask) -> list[Control]:
        if task.expect is None and task.episode is None:
            return []
        controls = [Control("the start page fails", task.model_copy(update={"solution": []}), is_false_done)]
        if task.solution is not None:
            controls.append(Control("the solution passes", task, passes))
        return controls
