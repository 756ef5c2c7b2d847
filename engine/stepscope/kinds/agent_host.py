"""What a task kind gives an outside agent's program, and what it is told of that program's steps."""

import math
from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from stepscope.attempt.context import AttemptContext
from stepscope.errors import StopAttempt
from stepscope.kinds.coding.workspace import AgentSandbox, Serve
from stepscope.log import events as ev
from stepscope.log.outcomes import Reason


class StepObserver:
    """The gateway calls these methods around each model call of an agent. Calls may be made side by side."""

    def __init__(self, attempt: AttemptContext) -> None:
        self.attempt = attempt

    def begin_step(self) -> None:
        """Start the next step. Raises `StopAttempt` at a limit."""
        turns = self.attempt.task.limits.turns
        if self.attempt.step >= turns:
            raise StopAttempt(Reason.TURN_LIMIT, f"all {turns} turns are used")
        self.attempt.begin_step()

    async def before_call(self, previous: int) -> None:
        """The step's request waits for this. `previous` is the last step whose reply went out, or 0."""

    def from_origin(self, text: str) -> str:
        """In a fork, a text of its origin as it would read in this attempt."""
        return text

    def decision(self, decided: ev.Decided) -> ev.Decided:
        """What is committed for a reply."""
        return decided

    async def before_action(self, decided: ev.Decided) -> None:
        """The decision is on record and no longer held, and the agent gets its reply next."""

    def ran(self, ran: ev.Ran) -> None:
        """A tool's result has shown. The step under way is the one that called the tool."""
        self.attempt.emit(ran)


class AgentHost(StepObserver):
    """A host is all that a kind gives to a program: a prompt, a sandbox, and a verdict on its claims."""

    workspace: Path | None = None
    programs = ""
    """The command's words are looked for in the workspace and on this PATH, before the user's own."""
    ports: Sequence[Serve] = ()
    """More loopback ports for the program, beside the gateway's."""
    takes_answer = True
    """If False, the program's two output streams are read as one, which keeps their exact order."""
    network_by_default = True
    """Whether a program whose calls do not pass the gateway has the machine's network unless it says so."""
    calls_are_steps = False
    """Set before the program starts: whether its model calls pass the gateway."""

    @property
    def idle_seconds(self) -> float:
        """For how long the program has given the host no sign of life."""
        return math.inf

    async def prompt(self) -> str:
        return self.attempt.task.brief

    def in_image(self, program: str) -> bool:
        """Whether a word of the command names a program or a file of the task's image."""
        return False

    def sandbox(
        self, readable: Collection[Path], ports: Sequence[Serve], *, network: bool
    ) -> AbstractAsyncContextManager[AgentSandbox]:
        raise NotImplementedError

    def variables(self, ports: Sequence[int]) -> dict[str, str]:
        """More variables for the program, given the numbers under which it sees `self.ports`."""
        return {}

    def watching(self) -> AbstractAsyncContextManager[object]:
        """This is entered for as long as the program runs."""
        return nullcontext()

    async def claimed(self, output: str, answer: str) -> str | None:
        """The program claims done. Returns a prompt to start it again with, or None if the claim stands."""
        return None
