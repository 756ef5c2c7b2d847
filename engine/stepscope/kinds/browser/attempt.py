"""A browser attempt from its start to its ending: the contestant's play, then perhaps a teacher's."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack

from stepscope.attempt.context import AttemptContext, AttemptResult
from stepscope.errors import StopAttempt
from stepscope.kinds.browser.driver import Tab
from stepscope.kinds.browser.history import History
from stepscope.kinds.browser.hook_runner import BrowserHookRunner, GradedPage
from stepscope.kinds.browser.limits import PlayerLimits
from stepscope.kinds.browser.loop import BrowserLoop, Scene
from stepscope.kinds.browser.players import Contestant, Teacher
from stepscope.kinds.browser.task import BrowserTask
from stepscope.log import events as ev
from stepscope.log.outcomes import LIMITS, Reason

_TAKEN_OVER = LIMITS | {Reason.FALSE_DONE, Reason.BLOCKED, Reason.STUCK}


async def play(
    attempt: AttemptContext, task: BrowserTask, open_tab: Callable[[], AbstractAsyncContextManager[Tab]]
) -> AttemptResult:
    gate, teacher = BrowserHookRunner(attempt, task), _teacher(attempt)
    async with AsyncExitStack() as tabs:
        scene = await _scene(attempt, task, await tabs.enter_async_context(open_tab()))
        student = BrowserLoop(attempt, scene, Contestant(attempt), PlayerLimits(attempt), gate)
        reading: GradedPage | None = None
        try:
            reading = await student.play()
        except StopAttempt as ended:
            if teacher is None or ended.reason not in _TAKEN_OVER:
                raise
            failure = AttemptResult.without_pass(ended.reason, ended.detail)
        else:
            failure = reading.ending
            if teacher is None or failure.reason not in _TAKEN_OVER:
                return gate.conclude(reading)
        gate.set_aside(reading)
        await attempt.commit(ev.TookOver(teacher=teacher.name, reason=failure.reason, detail=failure.detail))

        if teacher.scripted:  # a solution leads from the start page, and from nowhere else
            scene.history = History()
            if student.has_acted:
                await tabs.aclose()
                scene = await _scene(attempt, task, await tabs.enter_async_context(open_tab()))
        return gate.conclude(
            await BrowserLoop(attempt, scene, teacher, PlayerLimits.from_now(attempt), gate).play()
        )


def _teacher(attempt: AttemptContext) -> Teacher | None:
    name = attempt.suite.models[attempt.planned.model].takeover
    teacher = Teacher(attempt, name) if name else None
    if teacher and teacher.scripted and not attempt.task.has_solution:
        attempt.notice(f"{name} does not take over on tasks that have no solution")
        return None
    return teacher


async def _scene(attempt: AttemptContext, task: BrowserTask, tab: Tab) -> Scene:
    goal = task.brief
    if task.episode:
        stated = await tab.evaluate(task.episode.start)
        goal = task.goal or str(stated)
        attempt.emit(ev.GoalRead(goal=goal))
    return Scene(task, tab, attempt.unseen.scrub_text(goal), History())
