"""A worker's own preflight, made before the first attempt that needs it."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from stepscope.attempt.context import Attempt, Ending
from stepscope.errors import BadInput, Ended
from stepscope.log.events import Planned
from stepscope.log.outcomes import Reason
from stepscope.runs.plan import kind_of, place
from stepscope.runs.preflight import cast, check_keys, check_secrets
from stepscope.suite.load import api_of


class Readiness:
    def __init__(self, worker: str) -> None:
        self._worker = worker
        self._ready: set[tuple[str, ...]] = set()
        self._preparing: dict[tuple[str, ...], asyncio.Lock] = defaultdict(asyncio.Lock)
        self.unready: set[tuple[str, str, str, int]] = set()
        """The places that this worker lacked something for."""

    async def play(self, attempt: Attempt) -> Ending:
        planned, reason = attempt.planned, Reason.UNAVAILABLE
        try:
            check_keys(cast(attempt.suite, [planned]))
            check_secrets(attempt.suite, [planned])
            reason = Reason.HARNESS_ERROR
            with attempt.clock.aside():
                await self._prepare(attempt, planned)
        except BadInput as error:
            if not str(error).startswith(f"task {planned.task}: "):  # that would fail on any worker
                self.unready.add(place(planned))
            attempt.notice(detail := f"on worker {self._worker}: {error}")
            raise Ended(reason, detail) from error
        return await kind_of(planned.kind).play(attempt)

    async def _prepare(self, attempt: Attempt, planned: Planned) -> None:
        suite, kind = attempt.suite, kind_of(planned.kind)
        for name, config in cast(suite, [planned]).items():
            await self._once(("model", name), partial(api_of(config).prepare, config))
        # A browser is the same for every task, and trying it out takes a second.
        task = "" if planned.kind in ("browser", "artifact") else planned.task
        key = planned.kind, task, planned.model, planned.setup
        await self._once(key, partial(kind.prepare, suite, [planned], attempt.host))

    async def _once(self, key: tuple[str, ...], prepare: Callable[[], object]) -> None:
        if key in self._ready:
            return
        async with self._preparing[key]:
            if key not in self._ready:
                await asyncio.to_thread(prepare)
                self._ready.add(key)
