"""This module has what is particular to Claude Code's steps."""

import asyncio
from dataclasses import replace

from stepscope.kinds.agent_host import StepObserver
from stepscope.kinds.coding import tools
from stepscope.kinds.coding.job import Job
from stepscope_adapters.gateway.actions import AgentAction
from stepscope_adapters.gateway.dialects import Said
from stepscope_adapters.gateway.response import Response
from stepscope_adapters.gateway.steps import Steps


class ChangeObserver(StepObserver):
    """This takes the diff before each call, when Claude Code's tools have all returned."""

    def __init__(self, job: Job) -> None:
        super().__init__(job.attempt)
        self._job = job
        self._one_diff = asyncio.Lock()  # Subagents call side by side.

    async def before_call(self, previous: int) -> None:
        if previous:
            async with self._one_diff:
                await self._job.note_change(previous)


class Turns(Steps):
    """Claude Code acts through its tools alone, and has skills of its own beside the setup's."""

    def __init__(self, job: Job, observer: StepObserver) -> None:
        super().__init__(observer)
        self._skill = job.setup.skill

    async def decide(self, said: Said, reply: Response, *, reads_text: bool, repeated: bool = False) -> None:
        await super().decide(said, reply, reads_text=False, repeated=repeated)

    def named(self, action: AgentAction) -> AgentAction:
        is_setups = self._skill and action.command.removeprefix("/") == self._skill.name
        return replace(action, tool="other-skill") if action.tool == tools.SKILL and not is_setups else action
