"""Passes Claude Code's requests on to the API. The key is added here, and here every call is counted."""

import asyncio
import os
import time
from dataclasses import replace
from typing import Any

import httpx

from stepscope.data import Json, to_json
from stepscope.errors import Ended, ModelDown
from stepscope.model import Call, Seat
from stepscope_adapters.agents.claude.door import Request, Response
from stepscope_adapters.agents.claude.reply import assembled
from stepscope_adapters.agents.claude.turns import Turns
from stepscope_adapters.models.anthropic import Anthropic
from stepscope_adapters.models.exchange import LARGEST_REPLY
from stepscope_adapters.models.failures import Busy, consequence, find_failure
from stepscope_adapters.models.gate import Gate
from stepscope_adapters.models.pricing import Pricing, Usage
from stepscope_adapters.models.wire import amount, count, dig, parsed, string

_NOT_SENT_ON = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding", "x-api-key"}
_SENT_BACK = ("content-type", "request-id", "retry-after", "retry-after-ms", "x-should-retry")
_INPUT_COUNTS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class Relay:
    def __init__(self, seat: Seat, turns: Turns, gate: Gate, pricing: Pricing) -> None:
        self._seat, self._turns, self._gate, self._pricing = seat, turns, gate, pricing
        self._api = Anthropic(seat)
        self._key = os.environ.get(seat.config.api_key_env or "", "").strip()
        self._input, self._output, self._usd = 0, 0, 0.0
        self.failure: Busy | Ended | None = None
        """Of the last call. Claude Code decides whether to try again."""

    async def messages(self, request: Request) -> Response:
        """The reply is held until it is whole and committed, so no tool runs before it is on record."""
        seat, body = self._seat, parsed(request.body)
        if not isinstance(dig(body, "messages"), list):
            return Response.error(400, "the request holds no messages")
        await self._turns.before(body)
        with seat.aside():
            slot = await self._gate.enter()
        data, began = bytearray(), time.monotonic()

        def call(message: Json, error: str | None = None) -> Call:
            served = self._gate.server_seconds(slot)
            return self._priced(_for_the_store(body), message, time.monotonic() - began, served, error)

        try:
            if cause := seat.services.down.get(seat.name):
                raise ModelDown(seat.name, cause)
            response = await self._send(slot.client, request, data)
            message, self.failure = self._read(response), None
        except _Refused as refused:
            seat.record(replace(call(assembled(bytes(data))[0], str(refused.cause)), reply=bytes(data)))
            if isinstance(refused.cause, ModelDown):
                raise refused.cause from None
            self.failure = refused.cause
            return refused.response
        except asyncio.CancelledError:
            seat.record(call(assembled(bytes(data))[0], "cancelled"))
            self.failure = Busy("Claude Code stopped waiting for the reply")
            raise
        finally:
            self._gate.leave(slot)
        await self._turns.after(message, call(message))
        return response

    async def count_tokens(self, request: Request) -> Response:
        """Free, and no call of the model."""
        with self._seat.aside():
            slot = await self._gate.enter()
        try:
            return await self._send(slot.client, request, bytearray())
        except _Refused as refused:
            return refused.response
        finally:
            self._gate.leave(slot)

    def unmetered(self, result: Json) -> Call | None:
        """What the totals in Claude Code's result hold beyond the calls that came through here."""
        models = list(by_model.values()) if isinstance(by_model := result.get("modelUsage"), dict) else []
        read = sum(count(dig(model, name)) or 0 for model in models for name in _INPUT_COUNTS) - self._input
        written = sum(count(dig(model, "outputTokens")) or 0 for model in models) - self._output
        if read <= 0 and written <= 0:
            return None
        usage, total = Usage(max(read, 0), max(written, 0)), amount(result.get("total_cost_usd"))
        cost: tuple[float | None, str | None] = None, None
        if self._seat.config.price:
            cost = self._pricing.cost(usage, None, 0)
        elif total is not None and all(dig(model, "costBasis") != "unknown" for model in models):
            cost = max(total - self._usd, 0), "Claude Code's estimate"  # it also prices models it never saw
        note = b"[calls that did not pass through stepscope]"
        return self._counted(Call(note, 0, reply=to_json(by_model)), usage, *cost)

    async def _send(self, client: httpx.AsyncClient, request: Request, data: bytearray) -> Response:
        config = self._seat.config
        headers = {name: value for name, value in request.headers.items() if name not in _NOT_SENT_ON}
        try:
            async with (
                asyncio.timeout(config.timeout_seconds),
                client.stream(
                    "POST",
                    f"{config.base_url}{request.target}",
                    content=request.body,
                    headers=self._api.headers(self._key) | headers,
                    timeout=config.stall_seconds,
                ) as response,
            ):
                async for piece in response.aiter_bytes():
                    data += piece
                    if len(data) > LARGEST_REPLY:
                        raise _Refused.busy(f"the reply is larger than {LARGEST_REPLY >> 20} MiB")
        except (TimeoutError, httpx.TimeoutException):
            raise _Refused.busy(f"{config.base_url} sent no whole reply in time") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise _Refused.busy(f"{config.base_url}: {str(error) or type(error).__name__}") from None
        kept = {name: response.headers[name] for name in _SENT_BACK if name in response.headers}
        # A server may quote the key in its complaint.
        said = data.replace(self._key.encode(), b"[key]") if self._key and response.is_error else data
        return Response(bytes(said), response.status_code, kept)

    def _read(self, response: Response) -> Json:
        body = parsed(response.body)
        if failure := find_failure(response.status, response.headers, response.body, body, self._key):
            raise _Refused(consequence(failure, self._seat), response)
        if isinstance(dig(body, "content"), list):
            return dict(body)
        message, last = assembled(response.body)
        if dig(last, "type") != "message_stop":
            raise _Refused.busy(f"the reply broke off: {dig(last, 'error', 'message') or 'it has no end'}")
        return message

    def _priced(
        self, request: bytes, message: Json, seconds: float, served: float, error: str | None
    ) -> Call:
        if error and not message.get("usage"):
            return Call.free(request, seconds, error=error)
        usage, version = self._api.billed(message), string(message.get("model"))
        cost, source = self._pricing.cost(usage, version, served)
        if error and source:
            source += " (a reply was cut off, and its output is not counted)"
        reasoning = self._api.reasoning(message)
        call = Call(request, seconds, to_json(message), reasoning, error, version)
        return self._counted(call, usage, cost, source)

    def _counted(self, call: Call, usage: Usage, cost: float | None, source: str | None) -> Call:
        if call.error is None:  # Claude Code's totals lack the replies that it never got
            self._input += usage.input or 0
            self._output += usage.output or 0
            self._usd += cost or 0
        return replace(
            call, input_tokens=usage.input, output_tokens=usage.output, cost_usd=cost, cost_source=source
        )


class _Refused(Exception):
    """A call with no usable reply: what that means, and what Claude Code is told."""

    def __init__(self, cause: Busy | Ended, response: Response) -> None:
        self.cause, self.response = cause, response

    @classmethod
    def busy(cls, cause: str) -> "_Refused":
        return cls(Busy(cause), Response.error(502, cause))


def _for_the_store(body: Any) -> bytes:
    """What never changes goes first, so that 80 KB of tools and instructions are stored once."""
    rank = {"tools": -2, "system": -1, "messages": 1}
    return to_json({name: body[name] for name in sorted(body, key=lambda name: rank.get(name, 0))})
