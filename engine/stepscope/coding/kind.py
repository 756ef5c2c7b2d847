"""Coding tasks as a task kind."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from stepscope import events as ev
from stepscope import plugins
from stepscope.attempt import Attempt, Ending, Host
from stepscope.coding import agent, grader
from stepscope.coding.job import Job
from stepscope.coding.task import CodingTask, Turn
from stepscope.coding.workspace import Workspaces
from stepscope.data import Blob
from stepscope.errors import BadInput, Ended
from stepscope.fold import AttemptView
from stepscope.kind import Control, Kind, is_false_done, passes
from stepscope.outcomes import LIMITS, Outcome, Reason
from stepscope.suite.schema import Suite


class CodingKind(Kind):
    task_type = CodingTask
    budgets = ("seconds", "turns", "cost_usd")
    played_by = frozenset({"chat", "work"})
    takes_setups = True
    converses = True

    @staticmethod
    def cast(suite: Suite, planned: ev.Planned) -> dict[str, ev.Role]:
        hooks = suite.setups[planned.setup].hooks
        return {**{hook.verifier: "verifier" for hook in hooks if hook.verifier}, planned.model: "player"}

    @staticmethod
    def prepare(suite: Suite, plan: Sequence[ev.Planned], host: Host) -> dict[str, str]:
        tasks = {task.id: task for task in suite.tasks if isinstance(task, CodingTask)}
        for entry in plan:
            if tasks[entry.task].test is None and any(
                h.use == "tests" for h in suite.setups[entry.setup].hooks
            ):
                raise BadInput(
                    f"task {entry.task}: test: is required by the tests hook of setup {entry.setup}"
                )
        cast = {name for entry in plan for name in CodingKind.cast(suite, entry)}
        sandbox = _sandbox(
            host, needed=any(not plugins.load("apis", suite.models[n].api).scripted for n in cast)
        )
        for task_id in dict.fromkeys(entry.task for entry in plan):
            try:
                _workspaces().prepare(tasks[task_id], _private(suite, host))
            except BadInput as error:
                raise BadInput(f"task {task_id}: {error}") from error
        return {"sandbox": sandbox or "none"}

    @staticmethod
    async def play(attempt: Attempt) -> Ending:
        task, suite, host = attempt.task, attempt.suite, attempt.host
        assert isinstance(task, CodingTask)
        model = attempt.model(attempt.planned.model, "player")
        async with AsyncExitStack() as stack:
            with attempt.clock.aside():
                sandbox = _sandbox(host, needed=not model.scripted) is not None
                launch = partial(_workspaces().launch, sandbox=sandbox, private=_private(suite, host))
                workspaces = await attempt.services.shared("workspaces", launch)
                job = Job(attempt, task, await stack.enter_async_context(workspaces.create(task)), stack)
            try:
                async with attempt.clock.limit(task.limits.seconds):
                    await (model.work(job) if "work" in model.abilities else agent.work(job, model))
            except Ended as ended:
                if ended.reason not in LIMITS | {Reason.STUCK}:
                    raise
                checks = await _grade(job)
                held = bool(checks) and all(check.passed for check in checks)
                return Ending(Outcome.PASSED if held else Outcome.FAILED, ended.reason, ended.detail)
            return Ending.of_claim(await _grade(job))

    @staticmethod
    def controls(task: CodingTask) -> list[Control]:
        def playing(turns: list[Turn]) -> CodingTask:
            return task.model_copy(update={"script": turns})

        if not (task.test or task.requirements):
            return []
        controls = [Control("the untouched repo fails", playing([]), is_false_done)]
        if task.solution is not None:
            controls.append(Control("the solution passes", playing(task.solution), passes))
        for wrong in task.wrong:
            name = f"{wrong.patch.name} fails only requirement {', '.join(map(str, wrong.fails))}"
            controls.append(Control(name, playing([Turn(patch=wrong.patch)]), partial(_misses, wrong.fails)))
        return controls


async def _grade(job: Job) -> list[ev.Check]:
    await job.note_change()
    checks = await grader.grade(job.task, job.workspace)
    job.attempt.emit(ev.Graded(checks=checks, evidence=Blob.of(job.diff)))
    if job.first_claim:
        with job.attempt.clock.aside():
            diff = await job.first_claim.diff()
            then = checks if diff == job.diff else await grader.grade(job.task, job.first_claim)
        job.attempt.emit(ev.Graded(checks=then, evidence=Blob.of(diff), final=False))
    return checks


def _misses(numbers: list[int], view: AttemptView) -> bool:
    checks = view.grade.checks if view.grade else []
    return {number for number, check in enumerate(checks, 1) if not check.passed} == set(numbers)


def _workspaces() -> type[Workspaces]:
    workspaces: type[Workspaces] = plugins.load("environments", "workspaces")
    return workspaces


def _sandbox(host: Host, *, needed: bool) -> str | None:
    """A script's commands are the suite's own, so they may run where there is no sandbox."""
    try:
        return _workspaces().sandbox() if host.sandbox else None
    except BadInput as error:
        if needed:
            raise BadInput(f"{error}. With --no-sandbox a model's commands run unconfined instead") from error
        return None


def _private(suite: Suite, host: Host) -> set[Path]:
    answers = {path for task in suite.tasks if isinstance(task, CodingTask) for path in task.answers()}
    return {*host.private, *answers}
