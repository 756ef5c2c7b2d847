"""This module records an attempt's model calls before they are sent, and charges them when they end."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from stepscope.attempt.clock import Clock
from stepscope.attempt.conversations import Conversations, StoredRequest
from stepscope.attempt.request_scrubber import RequestScrubber
from stepscope.data import Blob
from stepscope.errors import ModelDown, StopAttempt
from stepscope.log import events as ev
from stepscope.log.outcomes import Reason
from stepscope.masking.finder import Pieces
from stepscope.models.base import Call, CallListener
from stepscope.models.spending import UNPROVED_MARGIN, Prices, reached
from stepscope.suite.api_keys import Keys

_NOT_SENT = "not sent, since the attempt was stopped"


class AttemptLog(Protocol):
    """`AttemptLog` is what the model calls need of their attempt: its clock and its log."""

    @property
    def clock(self) -> Clock: ...

    @property
    def step(self) -> int: ...

    def emit(self, event: ev.AttemptEvent) -> None: ...

    async def commit(self, event: ev.AttemptEvent) -> None: ...

    def notice(self, text: str, *, changes_results: bool = False) -> None: ...


@dataclass
class CallTotals:
    """These are the known tokens and cost of some calls."""

    input: int = 0
    output: int = 0
    usd: float = 0


class Calls:
    """Logs one attempt's model calls, and adds up their cost for its money limit."""

    def __init__(
        self, log: AttemptLog, keys: Keys, prices: Prices, *, converses: bool, limit_usd: float | None = None
    ) -> None:
        self._log, self._keys, self._prices, self._limit_usd = log, keys, prices, limit_usd
        self.converses = converses
        """Requests repeat earlier ones, so only what is new in each is stored."""
        self.known_usd = 0.0
        self.used = defaultdict[ev.Role, CallTotals](CallTotals)
        self.estimated_usd = 0.0
        """What a money limit charges for the calls whose cost is unknown."""
        self.unpriced: str | None = None
        """A model that has answered, and whose cost cannot even be estimated."""
        self._count = 0
        self._pending: dict[int, ev.Requested] = {}
        self._conversations = defaultdict[ev.Role, Conversations](Conversations)
        self._scrubber = RequestScrubber(keys)
        self._arriving: dict[tuple[ev.Role, int], Pieces] = {}
        self._in_order = asyncio.Lock()
        self._one_ended = asyncio.Event()

    def check_limit(self, limit_usd: float) -> None:
        """Raises `StopAttempt` once the attempt's own money limit is reached."""
        if reached(self.known_usd, limit_usd):
            raise StopAttempt(Reason.COST_LIMIT, f"spent ${self.known_usd:.6g} of ${limit_usd:g}")
        if reached(self.known_usd + self.estimated_usd, limit_usd):  # lost replies are not the model's fault
            detail = f"with about ${self.estimated_usd:.3g} for lost replies, the ${limit_usd:g} is spent"
            raise StopAttempt(Reason.UNAVAILABLE, detail)

    def check_priced(self, *, run_is_limited: bool) -> None:
        """Raises `StopAttempt` for a model under which no money limit can be kept.

        Without a limit on the whole run, the model can still play the tasks that have none.
        """
        if self.unpriced and run_is_limited:
            raise ModelDown(self.unpriced, Prices.advice(self.unpriced), Reason.COST_UNKNOWN)
        if self.unpriced:
            raise StopAttempt(Reason.COST_UNKNOWN, Prices.advice(self.unpriced))

    def note_price(self, model: str) -> None:
        """Take in what all attempts have shown of the model's price."""
        if model in self._prices.unknown:
            self.unpriced = model

    async def announce(
        self,
        model: str,
        role: ev.Role,
        request: bytes,
        estimate_usd: float | None,
        check_money: Callable[[], None],
    ) -> int:
        if not self.converses:
            return await self._announce(model, role, request, estimate_usd)
        async with self._in_order:  # a request that the run refuses must not be continued by the next
            if self._limit_usd is not None:
                await self._wait_for_room(self._limit_usd)
                check_money()  # Other calls may have ended while this one waited.
            return await self._announce(model, role, request, estimate_usd)

    async def _wait_for_room(self, limit_usd: float) -> None:
        """An agent may make many calls at once, so each waits while those in flight may use up the limit."""
        with self._log.clock.paused():
            while self._pending and reached(
                self.known_usd + self.estimated_usd + sum(map(self._expected_usd, self._pending.values())),
                limit_usd,
            ):
                self._one_ended.clear()
                await self._one_ended.wait()

    def _expected_usd(self, request: ev.Requested) -> float:
        if (usd := self._prices.estimate(request.model, request.estimate_usd)) is None:
            return math.inf
        return usd * UNPROVED_MARGIN if self._prices.mean(request.model) is None else usd

    async def _announce(self, model: str, role: ev.Role, request: bytes, estimate_usd: float | None) -> int:
        number, stored = self._shorten(role, request)
        self._pending[number] = requested = ev.Requested(
            role=role,
            model=model,
            number=number,
            request=stored.request,
            continues=stored.continues,
            conversation=stored.conversation,
            estimate_usd=self._prices.estimate(model, estimate_usd),
        )
        try:
            await self._log.commit(requested)
        except asyncio.CancelledError:
            self.record(model, role, Call.free(request, 0, error=_NOT_SENT, number=number))
            raise
        except BaseException:
            del self._pending[number]
            self._conversations[role].forget(stored.conversation)
            raise
        if ending := self._log.clock.ending:  # An outside agent's call has a task of its own, which goes on.
            self.record(model, role, Call.free(request, 0, error=_NOT_SENT, number=number))
            raise StopAttempt(ending.reason, ending.detail)
        return number

    def streamed(self, role: ev.Role, piece: str) -> None:
        """Log streamed text in pieces that cut no key in two, since half a key would not be removed."""
        if text := self._arriving.setdefault((role, self._log.step), Pieces()).add(piece, self._keys.finder):
            self._log.emit(ev.Streamed(role=role, text=text))

    def record(self, model: str, role: ev.Role, call: Call) -> None:
        self._arriving.pop((role, self._log.step), None)
        stored: ev.Requested | StoredRequest
        if requested := self._pending.pop(call.number or 0, None):
            number, stored = requested.number, requested
        else:
            number, stored = self._shorten(role, call.request)
        called = ev.Called(
            role=role,
            model=model,
            model_version=call.model_version,
            asked_for=call.asked_for,
            number=number,
            request=stored.request,
            continues=stored.continues,
            conversation=stored.conversation,
            reply=None if call.reply is None else Blob(call.reply),
            reasoning=Blob.of(call.reasoning) if call.reasoning else None,
            error=call.error,
            seconds=call.seconds,
            input_tokens=call.input_tokens,
            output_tokens=call.output_tokens,
            cost_usd=call.cost_usd,
            cost_source=call.cost_source,
        )
        self._prices.learn(called)
        self.known_usd += call.cost_usd or 0
        self.used[role].input += call.input_tokens or 0
        self.used[role].output += call.output_tokens or 0
        self.used[role].usd += call.cost_usd or 0
        if call.cost_usd is None:
            self.estimated_usd += (requested and requested.estimate_usd) or 0
        self.note_price(model)
        self._log.emit(called)
        self._one_ended.set()

    def _shorten(self, role: ev.Role, request: bytes) -> tuple[int, StoredRequest]:
        """The request's number, and what must be stored of it."""
        self._count += 1
        # The request is scrubbed here as well as in the writer, because removing a key later would shift
        # `continues`.
        request = self._scrubber.scrub(request)
        stored = self._conversations[role].add(request) if self.converses else StoredRequest(Blob(request))
        return self._count, stored


@dataclass(frozen=True)
class Listener(CallListener):
    """Puts what one model says of its calls into the attempt's log."""

    log: AttemptLog
    calls: Calls
    check_money: Callable[[], None]
    model: str
    role: ev.Role
    unseen: Keys

    def without_secrets(self, request: bytes) -> bytes:
        return self.unseen.scrub(request, common=False)

    async def announce(self, request: bytes, estimate_usd: float | None) -> int | None:
        self.calls.note_price(self.model)
        self.check_money()
        return await self.calls.announce(self.model, self.role, request, estimate_usd, self.check_money)

    def turned_away(self, seconds: float) -> None:
        self.log.clock.turn_back(seconds)

    def waiting(self, seconds: float, cause: str) -> None:
        self.log.emit(ev.Waiting(model=self.model, seconds=seconds, cause=cause))

    def streamed(self, text: str) -> None:
        self.calls.streamed(self.role, text)

    def adjusted(self, text: str) -> None:
        self.log.notice(f"{self.model}: {text}", changes_results=True)
