"""A program that `stepscope exec` runs, as a task."""

from collections.abc import Sequence

from stepscope.attempt.context import SandboxPolicy
from stepscope.errors import BadInput
from stepscope.kinds.base import Kind
from stepscope.log.events import Planned, Role
from stepscope.suite.schema import Suite, Task

NAME = "exec"


class ExecTask(Task):
    """This task only shows the command, without its keys. The engine's options hold what is run."""

    command: str
    max_cost: float | None = None

    @property
    def brief(self) -> str:
        return self.command


class ExecKind(Kind):
    """This kind has no models or grader of its own, and no suite can use it."""

    task_type = ExecTask

    @classmethod
    def limits(cls, task: ExecTask) -> dict[str, float]:
        """The run's money limit is shown as that of its one attempt."""
        return {"cost_usd": task.max_cost} if task.max_cost else {}

    @staticmethod
    def models_used(suite: Suite, planned: Planned) -> dict[str, Role]:
        return {}

    @staticmethod
    def prepare(suite: Suite, plan: Sequence[Planned], host: SandboxPolicy) -> dict[str, str]:
        raise BadInput('kind: only `stepscope exec` makes such a task; in a suite, use api = "command"')
