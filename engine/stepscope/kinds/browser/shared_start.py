"""Grades one untouched start page for all the tasks that begin on it, so that their controls need one tab."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from stepscope.attempt.context import AttemptContext, AttemptResult
from stepscope.errors import Fault
from stepscope.kinds.browser.evidence import ClaimedPage, backend_of
from stepscope.kinds.browser.grader import Grading
from stepscope.kinds.browser.session import open_session
from stepscope.kinds.browser.task import BrowserTask
from stepscope.log.outcomes import Reason

_START_KEYS = {"app", "site", "url", "login", "storage_state", "ignore"}


def key_of(task: BrowserTask) -> str | None:
    """Tasks with the same key have the same start. An episode's start is its own."""
    return None if task.episode else task.model_dump_json(include=_START_KEYS)


async def play(
    attempt: AttemptContext, tasks: Sequence[BrowserTask], on_holding: Callable[[int], None]
) -> AttemptResult:
    """`on_holding` gets the position of each task that a claim of done on the start page would fail."""
    selectors = list(dict.fromkeys(selector for task in tasks for selector in task.selectors))
    async with open_session(attempt, tasks[0]) as session, backend_of(attempt, tasks[0], None) as backend:
        await session.tab.observe()
        page = await session.tab.final(selectors)
        for position, task in enumerate(tasks):
            claimed = ClaimedPage(**vars(page), answer="" if task.asks_answer else None)
            with suppress(Fault):  # Its own control will say what is wrong.
                if not all(check.passed for check in await Grading(attempt, task, claimed, backend).checks()):
                    on_holding(position)
    return AttemptResult.without_pass(Reason.FALSE_DONE, "")
