"""This module counts what one player may use of a browser task's limits."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self

from stepscope.attempt.context import AttemptContext
from stepscope.errors import StopAttempt
from stepscope.log.outcomes import Reason


@dataclass
class PlayerLimits:
    """Counts one player's actions, decisions and time against the task's limits."""

    attempt: AttemptContext
    steps_before: int = 0
    seconds_before: float = 0
    actions: int = 0

    @classmethod
    def from_now(cls, attempt: AttemptContext) -> Self:
        """Start all the limits from zero, for a teacher."""
        # Only the money limit reads these; totals are folded from the calls.
        attempt.calls.known_usd = attempt.calls.estimated_usd = 0
        return cls(attempt, attempt.step, attempt.clock.now())

    @property
    def may_act(self) -> bool:
        return self.actions < self.attempt.task.limits.actions

    def check_actions(self) -> None:
        if not self.may_act:
            raise StopAttempt(Reason.ACTION_LIMIT, f"all {self.actions} actions are used")

    def begin_step(self) -> None:
        decisions = self.attempt.task.limits.decisions
        if self.attempt.step - self.steps_before >= decisions:
            raise StopAttempt(Reason.DECISION_LIMIT, f"all {decisions} decisions are used")
        self.attempt.begin_step()

    @asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        seconds = self.attempt.task.limits.seconds
        try:
            async with self.attempt.clock.limit(self.seconds_before + seconds):
                yield
        except StopAttempt as ended:
            if ended.reason is Reason.TIME_LIMIT:  # the clock's message would include earlier players' time
                raise StopAttempt(Reason.TIME_LIMIT, f"all {seconds:g} seconds are used") from None
            raise
