"""Proves graders: scripted plays that must pass or must fail, made with the runtime that models get."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from stepscope import events as ev
from stepscope.attempt import Attempt, Host
from stepscope.fold import AttemptView
from stepscope.kind import Control
from stepscope.plan import kind_of
from stepscope.preflight import preflight
from stepscope.services import Services
from stepscope.suite.models import ModelConfig
from stepscope.suite.schema import Suite, Task
from stepscope.suite.setups import Setup

_PLAYER = "script"


@dataclass(frozen=True)
class Trial:
    name: str
    holds: bool
    view: AttemptView


@dataclass(frozen=True)
class Proof:
    task: Task
    trials: list[Trial]

    @property
    def holds(self) -> bool:
        return all(trial.holds for trial in self.trials)


class Memory:
    """A channel that folds one attempt and stores nothing."""

    view: AttemptView

    def emit(self, event: ev.Event) -> None:
        if isinstance(event, ev.AttemptStarted):
            self.view = AttemptView("", event)
        elif isinstance(event, ev.AttemptEvent):
            self.view.apply(event)

    async def commit(self, event: ev.Event) -> None:
        self.emit(event)


def prove(suite: Suite, host: Host, on_proof: Callable[[Proof], None]) -> list[Proof]:
    """Run every task's controls. `on_proof` hears of each task, in the suite's order."""
    scripted = suite.model_copy(
        update={
            "models": {_PLAYER: ModelConfig(api="script", text_helper=_PLAYER)},
            "setups": {"plain": Setup()},
            "run": suite.run.model_copy(update={"pace": 0, "screenshots": False}),
        }
    )
    preflight(scripted, [_planned(task) for task in suite.tasks], host)
    return asyncio.run(_prove(scripted, host, on_proof))


async def _prove(suite: Suite, host: Host, on_proof: Callable[[Proof], None]) -> list[Proof]:
    services, slots = Services(), asyncio.Semaphore(suite.run.jobs)

    async def play(control: Control) -> Trial:
        memory = Memory()
        async with slots:
            await Attempt(_planned(control.task), control.task, suite, host, services, memory).run()
        return Trial(control.name, control.holds(memory.view), memory.view)

    proofs = []
    try:
        async with asyncio.TaskGroup() as group:
            started = [
                (task, [group.create_task(play(control)) for control in kind_of(task.kind).controls(task)])
                for task in suite.tasks
            ]
            for task, trials in started:
                proofs.append(Proof(task, [await trial for trial in trials]))
                on_proof(proofs[-1])
    finally:
        await services.aclose()
    return proofs


def _planned(task: Task) -> ev.Planned:
    return ev.Planned(task=task.id, kind=task.kind, model=_PLAYER, setup="plain", repeat=1, scripted=True)
