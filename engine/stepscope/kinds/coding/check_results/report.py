"""Test results in the one form that every reader gives."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["passed", "failed", "skipped", "broken"]
"""An xfail or a todo is `skipped`. A file or fixture that did not load is `broken`."""


@dataclass(frozen=True)
class Case:
    name: str
    """Empty where a runner gave only counts."""
    status: Status
    title: str = ""
    """The name as the test's source spells it."""
    reason: str = ""
    line: int | None = None
    """Where in the test's function it failed or was skipped, or 0 for outside it."""
    xfail: bool = False
    through_change: bool = False
    """Whether the skip came through a line that the agent wrote."""
    agents_own: bool = False
    """Whether the agent wrote or changed the test's file."""


@dataclass
class RunnerReport:
    """One run of one test runner."""

    runner: str
    cases: list[Case] = field(default_factory=list)
    finished: bool = True
    optional: bool = False
    """It is of a program with tests of its own, which the command may not have meant to run."""
