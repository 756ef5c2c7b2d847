"""What a plug-in subclasses. Each class turns one plain method into the engine's own seam."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, final

from pydantic import Field, NonNegativeInt, TypeAdapter, ValidationError

from stepscope.api.records import Verdict
from stepscope.attempt.suspension import monotonic
from stepscope.data import Json, to_json
from stepscope.kinds.coding import check_runner, hook
from stepscope.models.base import Answer, Call, Model, Question


@dataclass(frozen=True)
class Reply:
    answers: dict[str, Answer]
    """By the names of the questions."""
    cost_usd: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    """If None, the tokens at the suite's `price`, or else unknown. A model that is free says 0."""
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None


_REPLY = TypeAdapter(Reply)


def _checked(given: object) -> Reply:
    """With plain numbers in place of NumPy's and the like, which cannot be stored."""
    if not isinstance(given, Reply):
        raise TypeError(f"choose must return a Reply, and not a {type(given).__name__}")
    try:
        return _REPLY.validate_python(asdict(given))
    except ValidationError as error:
        first = error.errors()[0]
        raise TypeError(f"Reply.{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


class DecisionModel(Model):
    """A model that chooses among options, for `stepscope.apis`. Each attempt gets a new one."""

    abilities = frozenset({"decide"})
    _free = False

    async def choose(self, state: dict[str, Any], questions: dict[str, Question]) -> Reply:
        """Answer every question about `state`. An exception ends the attempt as `harness_error`."""
        raise NotImplementedError

    @property
    def params(self) -> dict[str, Any]:
        """The `params` of its `[models]` table."""
        return self.context.config.params

    @final
    async def decide(self, state: Json, questions: dict[str, Question]) -> dict[str, Answer]:
        asked = {name: vars(question) for name, question in questions.items()}
        request = to_json({"state": state, "questions": asked})
        number = await self.context.listener.announce(request, self._estimate(request))
        started = monotonic()
        try:
            reply = _checked(await self.choose(state, questions))
        except BaseException as error:
            cause, seconds = str(error) or type(error).__name__, monotonic() - started
            record = Call.free if self._free else Call  # it may have paid for a call of its own
            self.context.record(record(request, seconds, error=cause, number=number))
            raise
        cost, source = self._cost(reply)
        self._free = cost == 0
        self.context.record(
            Call(
                request,
                monotonic() - started,
                reply=to_json({"answers": {name: vars(answer) for name, answer in reply.answers.items()}}),
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                cost_usd=cost,
                cost_source=source,
                number=number,
            )
        )
        return reply.answers

    def _estimate(self, request: bytes) -> float | None:
        return self._cost(Reply({}, input_tokens=len(request) // 4, output_tokens=100))[0]

    def _cost(self, reply: Reply) -> tuple[float | None, str | None]:
        price, read, written = self.context.config.price, reply.input_tokens, reply.output_tokens
        if reply.cost_usd is not None:
            return reply.cost_usd, "provider"
        if price is None or price.output_unknown or read is None or (written is None and price.output):
            return None, None
        return (read * price.input + (written or 0) * price.output) / 1e6, "suite price"


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A coding agent's claim that it is done."""

    number: int
    """From 1, within the attempt."""
    request: str
    said: str
    diff: str
    """The whole change so far, as a patch against the repo."""


class StopHook(hook.Hook):
    """A gate on a coding agent's claims, for `stepscope.hooks`. Each attempt gets a new one."""

    async def check(self, claim: Claim) -> Verdict:
        """An exception is an `error` verdict, which ends the attempt: a gate never fails open."""
        raise NotImplementedError

    async def run(self, command: str) -> tuple[int | None, str]:
        """Run bash in the agent's sandbox. Gives the exit status, None at a limit, and the output."""
        async with check_runner.guarded(self.job, command) as workspace:
            result = await workspace.run(command, self.config.seconds)
        return result.exit_code, result.output

    @final
    async def judge(self, stop: hook.Stop) -> hook.Verdict:
        claim = Claim(number=stop.number, request=self.job.task.brief, said=stop.said, diff=self.job.diff)
        given = await self.check(claim)
        if not isinstance(given, Verdict) or given.verdict not in ("allow", "block", "error"):
            raise TypeError(f"check must return a Verdict of allow, block or error, and not {given!r}")
        return hook.Verdict(given.verdict, given.reason)
