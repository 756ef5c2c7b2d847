"""Runs a task's commands, and says of each whether its tests ran and passed."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeGuard

from stepscope.kinds.coding.check_results.faults import faults, missing
from stepscope.kinds.coding.task import CodingTask
from stepscope.kinds.coding.workspace import ObservedCommand, Protection, Workspace
from stepscope.models.services import Services
from stepscope.text import listed

_WRITES_TAP = ("not ok", "Test::More", "Test::Simple", "Test2", "@test")


@dataclass(frozen=True)
class Baseline:
    """A baseline is what the task's commands do on the untouched repo."""

    test: ObservedCommand | None
    checks: list[ObservedCommand]


def protection(task: CodingTask, hook_command: str | None = None) -> Protection:
    """What is restored for the grader, or for one command of a hook."""
    commands = [task.test or "", *(wanted.check for wanted in task.requirements)]
    # A patch that cannot be read is the solution control's to report.
    patches = [turn.patch for turn in task.solution or [] if turn.patch and turn.patch.is_file()]
    touched = [name for p in patches for name in re.findall(r"(?m)^\+\+\+ .*", p.read_text("latin-1"))]
    touched += [place for turn in task.solution or [] for place in turn.write]
    return Protection(
        patterns=tuple(task.protect),
        commands=tuple(commands if hook_command is None else [hook_command]),
        brief=task.brief,
        solution="\n".join([*touched, *(turn.run for turn in task.solution or [] if _writes(turn.run))]),
        hidden=task.hidden if hook_command is None else None,
        for_hook=hook_command is not None,
    )


def _writes(command: str | None) -> TypeGuard[str]:
    return bool(command and re.search(r"(?<!2)>|\b(sed|perl) -\w*i|\b(tee|cp|mv|patch|apply)\b", command))


@asynccontextmanager
async def guarded(task: CodingTask, workspace: Workspace, command: str) -> AsyncIterator[Workspace]:
    """Where a hook's command runs: the workspace, or a restored copy if what it executes was changed."""
    wanted = protection(task, command)
    if not await workspace.restore(wanted, dry_run=True):
        yield workspace
        return
    async with workspace.copy() as copy:
        await copy.restore(wanted)
        yield copy


async def baseline(task: CodingTask, workspace: Workspace, services: Services) -> Baseline:
    """Return the task's baseline, which is made once for all of its attempts."""

    @asynccontextmanager
    async def make() -> AsyncIterator[Baseline]:
        seconds = task.limits.command_seconds
        async with workspace.untouched() as copy:
            test = await copy.observe(task.test, seconds) if task.test else None
            if task.hidden:
                await copy.add(task.hidden, "hidden")
            checks = [await copy.observe(wanted.check, seconds) for wanted in task.requirements]
        yield Baseline(test, checks)

    same = task.workspace_key, task.model_dump_json(include={"test", "hidden", "requirements"})
    return await services.shared(("baseline", same, task.limits.command_seconds), make)


def cannot_fail(task: CodingTask, before: Baseline) -> bool:
    """Whether the untouched repo passes, so that doing nothing would."""

    def passes(command: str, seen: ObservedCommand, may_be_empty: bool) -> bool:
        found = faults(command, seen.reports, seen.reports, set(), may_be_empty=may_be_empty)
        return seen.result.exit_code == 0 and not found

    if task.test and before.test and not passes(task.test, before.test, test_may_be_empty(task, before.test)):
        return False
    pairs = zip(task.requirements, before.checks, strict=True)
    return all(passes(wanted.check, seen, False) for wanted, seen in pairs)


def test_may_be_empty(task: CodingTask, before: ObservedCommand) -> bool:
    """A repo may have no tests yet, or beside requirements none that it does not skip."""
    statuses = {case.status for report in before.reports for case in report.cases}
    return before.result.exit_code == 0 and statuses <= ({"skipped"} if task.requirements else set())


async def objections(
    command: str,
    now: ObservedCommand,
    before: ObservedCommand | None,
    where: Workspace,
    *,
    may_be_empty: bool,
) -> Sequence[str]:
    """Why a command that exited with status 0 has not passed."""
    if now.result.exit_code != 0:
        return []
    if rewritten := sorted(set(now.rewritten) - set(before.rewritten if before else [])):
        return [f"the tests were rewritten while it ran: {listed(rewritten)}"]
    # Any program may print `1..3`. It is TAP if the tests can write TAP, or broke off there before.
    broke_off = before is not None and before.bare_plan and before.result.exit_code != 0
    if now.bare_plan and (broke_off or await where.unchanged_holding(_WRITES_TAP)):
        return ["TAP stopped before its tests were done"]
    earlier = before.reports if before else []
    titles = {case.title for case in missing(now.reports, earlier)}
    written_out = await where.unchanged_holding(titles) if titles else set()
    return faults(command, now.reports, earlier, written_out, may_be_empty=may_be_empty)
