"""This module is the engine's main loop, which makes a stored run's remaining attempts, `jobs` at once."""

import asyncio
from collections import Counter, deque
from contextlib import AsyncExitStack
from pathlib import Path

from stepscope.attempt.steering import SteeringCommand
from stepscope.errors import BadInput, Fault
from stepscope.log import events as ev
from stepscope.log.flags.detector import RaisedFlag
from stepscope.log.outcomes import RunStatus
from stepscope.models.spending import Prices, Refusal
from stepscope.runs.budget import RunBudget
from stepscope.runs.engine_options import EngineOptions
from stepscope.runs.executor import Executor, NotStarted, WorkerLost, open_executor
from stepscope.runs.plan import attempt_key
from stepscope.runs.site_turns import SiteTurns
from stepscope.runs.start import host_for, left_to_run, plan_retry, stored_suite
from stepscope.store.reader import StoreReader
from stepscope.store.writer import Writer
from stepscope.suite.api_keys import Keys

# Lost attempts are retried only so often, since an attempt may be what kills its worker.
MAX_LOSSES = 3


class _RunChannel:
    """This channel passes the attempts' events to the writer, and shows each to the run's budget."""

    writer: Writer
    sites: SiteTurns

    def __init__(self, budget: RunBudget) -> None:
        self._noticed: set[str] = set()
        self._budget = budget
        self.held = False

    @property
    def out_of_money(self) -> bool:
        return self._budget.exhausted

    def emit(self, event: ev.Event) -> None:
        if isinstance(event, ev.Noticed):
            if event.text in self._noticed:
                return
            self._noticed.add(event.text)
        event = self.sites.see(event)
        self._count(event)
        self.writer.emit(event)

    async def commit(self, event: ev.Event) -> Refusal | None:
        if isinstance(event, ev.Requested) and (refusal := await self._budget.permit(event)):
            return refusal
        event = self.sites.see(event)
        self._count(event)
        await self.writer.commit(event)
        return None

    def _count(self, event: ev.Event) -> None:
        if isinstance(event, ev.AttemptEnded):  # a worker that is lost leaves its requests open
            for request in self._budget.unanswered(event.attempt_id):
                self.emit(request.lost("the reply was lost").model_copy(update={"clock": event.clock}))
        self._budget.see(event)


class Runner:
    """A runner makes what is left of a stored run, within its money limit, and stores how it ended."""

    def __init__(self, db: Path, run_id: str, options: EngineOptions) -> None:
        self._db, self._run_id, self._options = db, run_id, options
        with StoreReader(db) as store:
            attempts = store.attempts(run_id)
            self._suite = stored_suite(store, run_id)
            self._host = host_for(db, store.start(run_id).suite_file, options.sandbox)
            self._waiting = deque(left_to_run(store, run_id))
            changes = store.site_changes()
        self._budget = RunBudget(self._suite.run.max_cost, attempts)
        self._run_channel = _RunChannel(self._budget)
        self._sites = self._run_channel.sites = SiteTurns(self._suite, changes, self._run_channel.emit)
        self._site_left = asyncio.Event()
        self._cost_limits = {task.id: task.limits.cost_usd for task in self._suite.tasks}
        self._choosing = asyncio.Lock()
        self._executor: Executor | None = None
        self._losses: Counter[tuple[str, str, str, int]] = Counter()
        self._errors: list[Exception] = []
        self._stop = asyncio.Event()

    def obey(self, command: SteeringCommand) -> None:
        if command.name == "stop":
            self._stop.set()
        if command.attempt_id is None and command.name in ("hold", "release"):
            self._run_channel.held = command.name == "hold"
        if self._executor:
            self._executor.deliver(command)

    def _react(self, raised: RaisedFlag) -> list[SteeringCommand]:
        options, flag = self._suite.run, raised.flag
        if flag in options.stop_on:
            return [SteeringCommand(name="cancel", attempt_id=raised.attempt_id, flag=flag)]
        if flag in options.hold_on:
            return [SteeringCommand(name="hold", attempt_id=raised.attempt_id, flag=flag)]
        return []

    async def run(self) -> RunStatus:
        """Work until done or told to stop. Raises `Fault` if the store cannot be written."""
        keys = Keys.of(self._suite)
        async with Writer.open(self._db, self._run_id, keys, self.obey, self._react) as writer:
            self._run_channel.writer, opened = writer, AsyncExitStack()
            work, stopping = asyncio.create_task(self._work(opened)), asyncio.create_task(self._stop.wait())
            try:
                await asyncio.wait([work, stopping], return_when=asyncio.FIRST_COMPLETED)
            finally:
                interrupted = not work.done()
                for task in (stopping, work):
                    task.cancel()
                await asyncio.wait([work])
                ended = self._ending(interrupted)
                await self._close(opened, writer, ended)
        return ended.status

    async def _close(self, opened: AsyncExitStack, writer: Writer, ended: ev.RunEnded) -> None:
        if self._options.program:  # Its supervisor ends a killed engine's run, so it goes only after this.
            async with opened:
                await writer.commit(ended)
            return
        try:
            await opened.aclose()
        finally:
            await writer.commit(ended)

    async def _work(self, opened: AsyncExitStack) -> None:
        try:
            executor = await opened.enter_async_context(open_executor(self._options, self._suite, self._host))
        except Exception as error:
            self._errors.append(error)
            return
        self._executor, jobs = executor, min(self._suite.run.jobs, len(self._waiting))
        await asyncio.gather(*(self._job(executor) for _ in range(jobs)), return_exceptions=True)

    async def _job(self, executor: Executor) -> None:
        try:
            while planned := await self._next():
                try:
                    with self._budget.reserved(planned, self._cost_limits[planned.task]):
                        await self._make(executor, planned)
                finally:
                    self._waiting.extendleft(self._sites.leave(planned))
                    self._site_left.set()
                if (task := asyncio.current_task()) and task.cancelling():
                    return  # an error during clean-up took the place of the cancellation
        except Exception as error:
            self._errors.append(error)

    async def _next(self) -> ev.Planned | None:
        """The next attempt, once its site is free and there is money for it beside those under way."""
        async with self._choosing:
            while (self._waiting or self._sites.queued) and not self._budget.exhausted:
                if not self._waiting:
                    self._site_left.clear()
                    await self._site_left.wait()
                elif self._sites.must_wait(first := self._waiting[0]):
                    self._sites.queue(self._waiting.popleft())
                else:
                    await self._budget.wait_for_room(first, self._cost_limits[first.task])
                    if not (self._budget.exhausted or self._sites.must_wait(self._waiting[0])):
                        self._sites.enter(self._waiting[0])
                        return self._waiting.popleft()
            return None

    async def _make(self, executor: Executor, planned: ev.Planned) -> None:
        try:
            await executor.run_attempt(planned, self._run_channel)
        except NotStarted:
            self._waiting.appendleft(planned)
        except WorkerLost:
            self._losses[attempt_key(planned)] += 1
            if self._losses[attempt_key(planned)] < MAX_LOSSES:
                self._waiting.appendleft(await asyncio.to_thread(plan_retry, self._db, self._run_id, planned))
            else:
                text = f"task {planned.task} with {planned.model} lost its worker {MAX_LOSSES} times"
                self._run_channel.emit(ev.Noticed(text=f"{text}, and is left for resume"))

    def _ending(self, interrupted: bool) -> ev.RunEnded:
        if self._errors:
            error = self._errors[0]
            detail = str(error) if isinstance(error, Fault | BadInput) else f"{type(error).__name__}: {error}"
            return ev.RunEnded(status=RunStatus.FAILED, detail=detail)
        if interrupted:
            return ev.RunEnded(status=RunStatus.INTERRUPTED)
        is_exec = self._options.program is not None
        left = len(self._waiting) + self._sites.queued
        if self._budget.cut_short or (left and self._budget.exhausted):
            detail = str(self._budget) + ("" if is_exec else f"; {left} not started")
            return ev.RunEnded(status=RunStatus.COST_LIMIT, detail=detail)
        if self._budget.limit_usd is not None and (unpriced := sorted(self._budget.prices.unknown)):
            names = ", ".join(unpriced)
            detail = f"the cost of {names} is unknown; give --price" if is_exec else Prices.advice(names)
            return ev.RunEnded(status=RunStatus.COST_LIMIT, detail=detail)
        if left:
            return ev.RunEnded(status=RunStatus.FAILED, detail=f"{left} attempts never started")
        return ev.RunEnded(status=RunStatus.FINISHED)
