"""Gives a user's graders a copy of the workspace, which they read from outside the sandbox."""

import asyncio
import os
import re
from collections.abc import Collection, Iterator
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
        root = self.path.resolve()
        await asyncio.to_thread(_make_links_relative, root, self._copy.path_in_sandbox)
        await asyncio.to_thread(_remove_links_out, root, self._private)


def _links(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        yield from filter(Path.is_symlink, (Path(folder, name) for name in (*folders, *files)))


def _make_links_relative(root: Path, in_sandbox: Path) -> None:
    """A link that the agent made with `$PWD` then leads to the same file outside the sandbox."""
    for link in _links(root):
        if (target := link.readlink()).is_relative_to(in_sandbox):
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to(in_sandbox), link.parent))


def _remove_links_out(root: Path, private: Collection[Path]) -> None:
    """A grader follows links outside the sandbox, so one could make it read an answer or overwrite a file.

    A virtual environment keeps the link to its interpreter.
    """
    for link in _links(root):
        target = Path(os.path.realpath(link))
        needed = _is_interpreter(link) and not any(map(target.is_relative_to, private))
        if not (target.is_relative_to(root) or needed):
            link.unlink()


def _is_interpreter(link: Path) -> bool:
    in_environment = link.parent.name == "bin" and os.access(link.parents[1] / "pyvenv.cfg", os.F_OK)
    named = re.fullmatch(r"python[\d.]*", link.name) is not None
    return in_environment and named and os.access(link, os.X_OK) and link.is_file()
