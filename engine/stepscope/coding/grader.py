"""Judges a workspace once the agent has gone, on copies that the agent never touches."""

import re

from stepscope.coding.job import Job
from stepscope.coding.task import CodingTask
from stepscope.coding.workspace import Workspace
from stepscope.data import Blob
from stepscope.errors import BadTask
from stepscope.events import Check, Graded

AS_LEFT = "the tests pass as the agent left them"
ORIGINAL = "the repo's original tests pass"

# With no test runner every change would be red, and honest work would read as a false done.
_RUNNERS = "pytest|nose2|tox|nox|npm|npx|yarn|node|cargo|go|make|mvn|gradle"
_NO_RUNNER = re.compile(rf"\S+: No module named ({_RUNNERS})|\S+: line \d+: ({_RUNNERS}): command not found")


async def judge(job: Job) -> list[Check]:
    """Grade the job's workspace, and its first claim if the work went on after that."""
    await job.note_change()
    checks = await grade(job.task, job.workspace)
    change = await job.workspace.diff(whole=True)
    job.attempt.emit(Graded(checks=checks, evidence=Blob.of(change)))
    if job.first_claim:
        with job.attempt.clock.aside():
            diff = await job.first_claim.diff(whole=True)
            then = checks if diff == change else await grade(job.task, job.first_claim)
        job.attempt.emit(Graded(checks=then, evidence=Blob.of(diff), final=False))
    return checks


async def grade(task: CodingTask, workspace: Workspace) -> list[Check]:
    """One check per requirement, in their order, and then those of the repo's tests."""

    async def check(text: str, command: str, where: Workspace) -> Check:
        result = await where.run(command, task.limits.command_seconds)
        if where is restored and result.exit_code and _NO_RUNNER.fullmatch(result.output.strip()):
            raise BadTask(
                f"`{command}` cannot run ({result.output.strip()}); install it with the task's prepare"
            )
        # Said aloud, since a pattern that catches ordinary source would fail honest work.
        note = (
            f"[protected, so restored first: {', '.join(undone)}]\n" if undone and where is restored else ""
        )
        return Check(text=text, passed=result.exit_code == 0, detail=(note + result.output).strip())

    tests = []
    async with workspace.copy() as restored:
        undone = await restored.restore(task.protect)
        if task.test:
            # Before the hidden tests are added, or the repo's command might collect them too.
            tests.append(await check(ORIGINAL, task.test, restored))
            async with workspace.copy() as as_left:
                tests.append(await check(AS_LEFT, task.test, as_left))
        if task.hidden:
            await restored.add(task.hidden, "hidden")
        return [await check(wanted.text, wanted.check, restored) for wanted in task.requirements] + tests
