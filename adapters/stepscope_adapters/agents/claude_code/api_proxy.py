"""Passes Claude Code's requests on to the API. The key is added here, and here every call is counted."""

import asyncio
import os
from dataclasses import replace
from typing import Any

import httpx

from stepscope.data import Json, to_json
from stepscope.errors import ModelDown, StopAttempt
from stepscope.log.outcomes import Reason
from stepscope.models.base import Call, ModelContext
from stepscope.models.cost import Usage
from stepscope_adapters.agents.claude_code.config import ClaudeCodeConfig
from stepscope_adapters.agents.claude_code.turns import Turns
from stepscope_adapters.gateway.server import Request, Response
from stepscope_adapters.json_access import amount, count, dig, parsed
from stepscope_adapters.models.anthropic import Anthropic
from stepscope_adapters.models.error_replies import Rejected, Retryable, classify_failure, find_failure
from stepscope_adapters.models.http_model import with_path
from stepscope_adapters.models.http_request import Exchange
from stepscope_adapters.models.pricing import Pricing
from stepscope_adapters.models.rate_limiter import RateLimiter, Slot
from stepscope_adapters.models.retries import with_retries
from stepscope_adapters.models.sender import LiveText, Meter
from stepscope_adapters.models.streaming import MessageStream

_NOT_SENT_ON = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding", "x-api-key"}
_BETAS = "anthropic-beta"
_SENT_BACK = ("content-type", "request-id", "retry-after", "retry-after-ms", "x-should-retry")
_INPUT_COUNTS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class ApiProxy:
    def __init__(
        self, context: ModelContext[ClaudeCodeConfig], turns: Turns, gate: RateLimiter, pricing: Pricing
    ) -> None:
        self._context, self._turns, self._gate, self._pricing = context, turns, gate, pricing
        self._api = Anthropic(context)
        self._key = os.environ.get(context.config.api_key_env or "", "").strip()
        self._hidden = [*filter(None, [self._key]), *context.config.hidden]
        self._input, self._output, self._usd = 0, 0, 0.0
        self.failure: StopAttempt | None = None
        """Of the last call. Claude Code may get past a refusal, as by compacting a full context."""

    async def messages(self, request: Request) -> Response:
        """The reply is held until it is whole and committed, so no tool runs before it is on record."""
        request = replace(request, body=self._context.listener.without_secrets(request.body))
        body = parsed(request.body)
        if not isinstance(dig(body, "messages"), list):
            return Response.error(400, "the request holds no messages")
        await self._turns.before(body)
        stored, refusals = _for_the_store(body), dict[Exception, Response]()
        try:
            response, message, call = await with_retries(
                self._context,
                self._gate,
                lambda slot: self._try(slot, request, stored, refusals),
                rejected_before=isinstance(self.failure, Rejected),
            )
        except StopAttempt as ended:
            if isinstance(ended, ModelDown) or ended not in refusals:
                raise
            self.failure = ended
            return refusals[ended]
        except asyncio.CancelledError:
            self.failure = StopAttempt(Reason.UNAVAILABLE, "Claude Code stopped waiting for the reply")
            raise
        self.failure = None
        await self._turns.after(message, self._counted(call))
        return response

    async def _try(
        self, slot: Slot, request: Request, stored: bytes, refusals: dict[Exception, Response]
    ) -> tuple[Response, Json, Call]:
        context, exchange = self._context, self._exchange()
        meter = await Meter.start(context, self._gate, slot, self._pricing, stored)
        await meter.send(exchange, slot, *self._address(request), request.body)
        response, data = self._response(exchange), exchange.body
        message = parsed(data)
        if failure := find_failure(response.status, exchange.response.headers, data, message, *self._hidden):
            cause = classify_failure(failure, context)
            context.record(meter.failed(failure, cause, data, begun=exchange.events > 1))
            refusals[cause] = response
            raise cause
        if not isinstance(dig(message, "content"), list):
            context.record(meter.unanswered("the reply holds no message", billable=True, reply=data))
            raise Rejected("the reply holds no message")
        return response, message, meter.answered(self._api, message, data)

    async def count_tokens(self, request: Request) -> Response:
        """Free, and no call of the model."""
        request = replace(request, body=self._context.listener.without_secrets(request.body))
        with self._context.paused():
            slot = await self._gate.enter()
        try:
            await (exchange := self._exchange()).send(slot.client, *self._address(request), request.body)
        except (Retryable, Rejected, httpx.InvalidURL) as error:
            return Response.error(502, str(error))
        finally:
            self._gate.leave(slot)
        return self._response(exchange)

    def unmetered(self, result: Json) -> Call | None:
        """What the totals in Claude Code's result hold beyond the calls that came through here."""
        models = list(by_model.values()) if isinstance(by_model := result.get("modelUsage"), dict) else []
        read = sum(count(dig(model, name)) or 0 for model in models for name in _INPUT_COUNTS) - self._input
        written = sum(count(dig(model, "outputTokens")) or 0 for model in models) - self._output
        if read <= 0 and written <= 0:
            return None
        usage, total = Usage(max(read, 0), max(written, 0)), amount(result.get("total_cost_usd"))
        cost: tuple[float | None, str | None] = None, None
        if self._context.config.price:
            cost = self._pricing.cost(usage, None, 0)
        elif total is not None and all(dig(model, "costBasis") != "unknown" for model in models):
            cost = max(total - self._usd, 0), "Claude Code's estimate"  # it also prices models it never saw
        note = b"[calls that did not pass through stepscope]"
        tokens: Json = {"input_tokens": usage.input, "output_tokens": usage.output}
        return self._counted(
            Call(note, 0, to_json(by_model), cost_usd=cost[0], cost_source=cost[1], **tokens)
        )

    def _exchange(self) -> Exchange:
        config, live = self._context.config, LiveText(self._context.listener.streamed)
        seconds = config.timeout_seconds or config.stall_seconds
        return Exchange(config.address, seconds, MessageStream(), live.add, keep_stream=True)

    def _address(self, request: Request) -> tuple[str, dict[str, str]]:
        headers = {name: value for name, value in request.headers.items() if name not in _NOT_SENT_ON}
        config = self._context.config
        sent = config.sent_headers(self._api.headers(self._key) | headers)
        if (betas := headers.get(_BETAS)) and sent[_BETAS] != betas:  # Its requests depend on its own.
            sent[_BETAS] = f"{betas},{sent[_BETAS]}"
        return with_path(config.base_url, request.target), sent

    def _response(self, exchange: Exchange) -> Response:
        response, data = exchange.response, bytes(exchange.received)
        kept = {name: response.headers[name] for name in _SENT_BACK if name in response.headers}
        for key in self._hidden if response.is_error else []:  # A server may quote one in its complaint.
            data = data.replace(key.encode(), b"[key]")
        return Response(data, response.status_code, kept)

    def _counted(self, call: Call) -> Call:
        self._input += call.input_tokens or 0
        self._output += call.output_tokens or 0
        self._usd += call.cost_usd or 0
        return call


def _for_the_store(body: Any) -> bytes:
    """What never changes goes first, so that 80 KB of tools and instructions are stored once."""
    rank = {"tools": -2, "system": -1, "messages": 1}
    return to_json({name: body[name] for name in sorted(body, key=lambda name: rank.get(name, 0))})
