"""This module defines what a person may ask of a live run, and how one attempt obeys."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Literal

from pydantic import Field

from stepscope.attempt.clock import Clock
from stepscope.data import Data
from stepscope.errors import StopAttempt, StoppedAtClaim
from stepscope.log.events import Choice
from stepscope.log.flags.names import Flag
from stepscope.log.outcomes import Reason


class SteeringCommand(Data):
    """`SteeringCommand` is a person's request to a live run, and one row of the `commands` table.

    - `stop` ends the run, as Ctrl-C does.
    - `hold` makes an attempt wait between each decision and its action, until `release`.
    - `step` lets one waiting action go, and holds the next.
    - `override` lets `choice` go in place of the decision that waits at `step`.
    - `message` sends `text` to a coding agent, with its next turn.
    - `cancel` ends an attempt.
    """

    name: Literal["stop", "hold", "release", "step", "override", "message", "cancel"]
    attempt_id: str | None = None
    """None is every attempt of the run, also those yet to start."""
    step: int | None = None
    choice: Choice | None = None
    text: str = ""
    flag: Flag | None = Field(default=None, exclude_if=lambda flag: flag is None)
    """The engine itself holds or ends the attempt, because of this flag."""


class Steering:
    """Receives a person's commands for one attempt, and makes it wait or stop."""

    def __init__(self, clock: Clock) -> None:
        self.held, self.why_held = False, "on request"
        self._clock = clock
        self._inbox: asyncio.Queue[SteeringCommand] | None = None
        self._messages: list[str] = []
        self._cancelled = False
        self._scope: asyncio.Timeout | None = None

    def deliver(self, command: SteeringCommand) -> None:
        if command.name == "cancel" and command.flag:
            # It ends as at a limit, and is graded: an invalid attempt would leave the pass rate.
            stop = StoppedAtClaim if command.flag in (Flag.UNTESTED, Flag.NO_CHANGE) else StopAttempt
            self._clock.cut_short(stop(Reason.FLAGGED, f"stopped on the flag {command.flag}"))
            return
        if command.name in ("hold", "step", "release"):
            self.held = command.name != "release"
            self.why_held = f"flagged {command.flag}" if command.flag else "on request"
        if command.name == "message" and command.text.strip():
            self._messages.append(command.text)
        if command.name == "cancel":
            self._cancelled = True
            if self._scope and not self._scope.expired():
                self._scope.reschedule(0)
        if self._inbox:
            self._inbox.put_nowait(command)

    def take_messages(self) -> list[str]:
        messages, self._messages = self._messages, []
        return messages

    async def wait(self, step: int, offered: Callable[[Choice], bool]) -> Choice | None:
        """Wait until the action may go. Returns the person's choice, if there is one."""
        self._inbox = asyncio.Queue()
        try:
            while True:
                command = await self._inbox.get()
                if command.name in ("release", "step"):
                    return None
                if (
                    command.name == "override"
                    and command.step == step
                    and command.choice
                    and offered(command.choice)
                ):
                    return command.choice
        finally:
            self._inbox = None

    @asynccontextmanager
    async def cancellable(self) -> AsyncIterator[None]:
        scope = asyncio.timeout(0 if self._cancelled else None)
        try:
            async with scope:
                self._scope = scope
                yield
        except TimeoutError:
            if not scope.expired():
                raise
            raise StopAttempt(Reason.CANCELLED, "cancelled from the monitor") from None
        finally:
            self._scope = None
