"""This module defines the base class of outside coding agents, which bring their own loop."""

from stepscope.kinds.coding.job import Job
from stepscope.models.base import Model


class OutsideAgent(Model):
    """An outside agent does a whole coding job in a workspace, with its own loop and tools."""

    abilities = frozenset({"work"})

    async def work(self, job: Job) -> None:
        """Do the whole job. Returning claims that it is done."""
        raise NotImplementedError
