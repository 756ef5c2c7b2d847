"""A coding job as the host of a program."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path

from stepscope.attempt.suspension import monotonic
from stepscope.errors import Fault
from stepscope.kinds.agent_host import AgentHost
from stepscope.kinds.coding.job import Job
from stepscope.kinds.coding.workspace import AgentSandbox, Serve
from stepscope_adapters.agents import program

_SOONEST_SECONDS, _LATEST_SECONDS = 1.0, 15.0
_REST_PER_SECOND, _LEAST_REST_SECONDS = 4, 0.5
"""After a diff, none is taken for this many times as long as it took, so that calls keep the processor."""


class CodingHost(AgentHost):
    """This host runs a program in the job's workspace, and follows its change without delaying its calls."""

    takes_answer = False

    def __init__(self, job: Job) -> None:
        super().__init__(job.attempt)
        self._job, self._request = job, ""
        self.workspace, self.programs = job.workspace.path, job.workspace.programs
        self._may_have_changed = asyncio.Event()
        self._acting = 0
        """The latest step whose reply the program has."""

    async def prompt(self) -> str:
        """The program knows no rules or skills of a project, so the prompt tells it."""
        job, parts = self._job, [self._job.prompt]
        if rule := job.setup.rule:
            parts.append(f"A rule of this project: {rule}")
        if skill := job.setup.skill:
            path = f".agents/skills/{skill.name}/SKILL.md"
            await job.workspace.add_untracked({path: program.skill_file(skill)})
            parts.append(f"This project has a skill, in {path}: {skill.description}")
        self._request = "\n\n".join(parts)
        return self._request

    def in_image(self, program: str) -> bool:
        return self._job.workspace.in_image(program)

    def sandbox(
        self, readable: Collection[Path], ports: Sequence[Serve], *, network: bool
    ) -> AbstractAsyncContextManager[AgentSandbox]:
        return self._job.workspace.agent_sandbox(readable, ports, network=network)

    async def before_call(self, previous: int) -> None:
        if previous:
            self._may_have_changed.set()

    async def before_action(self, decided: object) -> None:
        self._acting = max(self._acting, self.attempt.step)

    async def claimed(self, output: str, answer: str) -> str | None:
        if not (feedback := await self._job.run_stop_hooks(output)):
            return None
        return f"{self._request}\n\nYour work so far is in the repository.\n\n{feedback.text}"

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        self._acting, ended = self.attempt.step, asyncio.Event()
        following = asyncio.create_task(self._follow(ended))
        try:
            yield
        finally:
            ended.set()
            self._may_have_changed.set()
            # It is never cancelled: git would leave a lock behind, and every later diff would be stale.
            await asyncio.shield(following)
        await self._job.note_change()

    async def _follow(self, ended: asyncio.Event) -> None:
        """Takes the diff when the program asks the model again, and now and then in between."""
        job, patience = self._job, _SOONEST_SECONDS
        while True:
            await _at_most(patience, self._may_have_changed)
            if ended.is_set():
                return
            self._may_have_changed.clear()
            step, before, began = self._acting, job.diff, monotonic()
            # The program is at work in the folder, so only the diff after its exit has to succeed.
            with suppress(Fault):
                await job.note_change(step)
            patience = _SOONEST_SECONDS if job.diff != before else min(2 * patience, _LATEST_SECONDS)
            await _at_most(max((monotonic() - began) * _REST_PER_SECOND, _LEAST_REST_SECONDS), ended)


async def _at_most(seconds: float, event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
