"""Makes the attempts that no store keeps: controls, regrading, and asking a verifier."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from stepscope.attempt.context import AttemptContext, AttemptResult, SandboxPolicy
from stepscope.errors import BadInput, BadTask
from stepscope.log import events as ev
from stepscope.log.fold import AttemptView
from stepscope.runs.executor import LocalExecutor
from stepscope.suite.model_api import SCRIPT_API
from stepscope.suite.models import ModelConfig
from stepscope.suite.schema import Suite, Task
from stepscope.suite.setups import Setup

SCRIPT = SCRIPT_API
"""The name of the model that plays them."""


@dataclass(frozen=True)
class TrialAttempt:
    """A trial attempt is made only for its result, and belongs to no run."""

    task: Task
    model: str = SCRIPT
    how: Callable[[AttemptContext], Awaitable[AttemptResult]] | None = None
    """In place of the task kind's own loop."""
    takes_turn: bool = False
    """It does not run beside another that does, on a site that they share."""

    @property
    def planned(self) -> ev.Planned:
        return ev.Planned(task=self.task.id, kind=self.task.kind, model=self.model, setup="plain", repeat=1)


class _Memory:
    """This channel folds one attempt and stores nothing."""

    view: AttemptView

    def emit(self, event: ev.Event) -> None:
        if isinstance(event, ev.AttemptStarted):
            self.view = AttemptView("", event)
        elif isinstance(event, ev.AttemptEvent):
            self.view.apply(event)

    async def commit(self, event: ev.Event) -> None:
        self.emit(event)


def for_script(suite: Suite) -> Suite:
    """The suite with `script` as its only model, so that nothing can be paid for."""
    return bare(suite).model_copy(
        update={"models": {SCRIPT: ModelConfig(api=SCRIPT_API, text_helper=SCRIPT)}}
    )


def bare(suite: Suite) -> Suite:
    unwatched = suite.run.model_copy(
        update={"pace": 0, "screenshots": False, "film": False, "hold_below": None}
    )
    return suite.model_copy(update={"setups": {"plain": Setup()}, "run": unwatched})


def play_all(
    suite: Suite,
    host: SandboxPolicy,
    plays: Sequence[TrialAttempt],
    on_view: Callable[[int, AttemptView], None],
) -> None:
    """Make the plays, `jobs` at once. `on_view` gets each one's position and result, in their order."""

    async def main() -> None:
        executor, slots = LocalExecutor(suite, host), asyncio.Semaphore(suite.run.jobs)
        turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

        async def make(play: TrialAttempt) -> AttemptView:
            memory = _Memory()
            site = play.task.shared_site if play.takes_turn else None
            async with turns[site.name] if site else nullcontext(), slots:
                attempt = await executor.run_task(play.planned, play.task, memory, play.how)
            if isinstance(attempt.fault, BadTask):
                raise BadInput(f"task {play.task.id}: {attempt.fault}")
            return memory.view

        started = [asyncio.create_task(make(play)) for play in plays]
        try:
            for position, view in enumerate(started):
                on_view(position, await view)
        finally:
            for view in started:
                view.cancel()
            await asyncio.gather(*started, return_exceptions=True)
            await executor.aclose()

    asyncio.run(main())
