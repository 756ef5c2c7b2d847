"""Gives a user's graders a copy of the workspace, which they read from outside the sandbox."""

import asyncio
import os
from collections.abc import Collection
from pathlib import Path

from stepscope.graders.base import Submission
from stepscope.graders.runner import run_graders
from stepscope.kinds.coding.job import Job
from stepscope.kinds.coding.workspace import Workspace
from stepscope.log.events import Check


async def graders_checks(job: Job, copy: Workspace, diff: str) -> list[Check]:
    """What the task's graders make of a throwaway copy, and of the change that led to it."""
    shell = _WorkspaceShell(job, copy)
    await shell.remove_links_out()
    return await run_graders(job.attempt, Submission(job.task, shell=shell, diff=diff))


class _WorkspaceShell:
    """The copy as a `GraderShell`."""

    def __init__(self, job: Job, copy: Workspace) -> None:
        self._copy, self._seconds = copy, job.task.limits.command_seconds
        self._private = (*job.attempt.host.private, *job.attempt.suite.private)

    @property
    def path(self) -> Path:
        return self._copy.path

    async def run(self, command: str) -> tuple[int | None, str]:
        result = await self._copy.run(command, self._seconds)
        await self.remove_links_out()  # The command may have run the agent's code.
        return result.exit_code, result.output

    async def remove_links_out(self) -> None:
        await asyncio.to_thread(_remove_links_out, self.path.resolve(), self._private)


def _remove_links_out(root: Path, private: Collection[Path]) -> None:
    """Otherwise an agent could link its answer to the expected one, and a grader would follow the link.

    A link to a program stays, since a virtual environment needs it.
    """
    for folder, folders, files in os.walk(root):
        for link in filter(Path.is_symlink, (Path(folder, name) for name in (*folders, *files))):
            target = Path(os.path.realpath(link))
            if target.is_relative_to(root) or not os.access(target, os.F_OK):
                continue
            is_program = target.is_file() and os.access(target, os.X_OK)
            if not is_program or any(map(target.is_relative_to, private)):
                link.unlink()
