"""This module defines the base class of outside agents, which bring their own loop."""

from stepscope.kinds.agent_host import AgentHost
from stepscope.kinds.coding.job import Job
from stepscope.models.base import Model


class OutsideAgent(Model):
    """An outside agent does a whole task with its own loop and tools."""

    abilities = frozenset({"work"})

    async def work(self, job: Job) -> None:
        """Do a whole coding job. Returning claims that it is done."""
        raise NotImplementedError

    async def play(self, host: AgentHost) -> None:
        """Do a task of any kind, and return once a claim of done stands. Raises `StopAttempt`."""
        raise NotImplementedError
