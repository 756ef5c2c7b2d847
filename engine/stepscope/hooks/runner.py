"""Puts a claim to an attempt's hooks, each under its deadline, and stores their verdicts."""

import asyncio
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from stepscope.attempt.context import AttemptContext
from stepscope.errors import Fault, StopAttempt
from stepscope.hooks.base import Claim, FollowUp, HookShell, StopHook, Verdict
from stepscope.log import events as ev
from stepscope.log.outcomes import INVALID, LIMITS, Reason
from stepscope.models.user_code import call_user_code, described, new_instance
from stepscope.suite.hooks import FunctionHookConfig, HookConfig
from stepscope.suite.plugin_table import arguments_for

# A hook that stops its own command at the deadline gets to say what that had printed.
_GRACE_SECONDS = 1

# These end the attempt whoever is at work, so they are no error of the hook's.
_NOT_THE_HOOKS = LIMITS - {Reason.CONTEXT_FULL} | {Reason.COST_UNKNOWN, Reason.INTERRUPTED}

Annotate = Callable[[str, Verdict], dict[str, Any]]
"""Gives a kind's own fields of the event, for a hook's name and its verdict."""


@dataclass(frozen=True)
class Feedback:
    """`Feedback` says why the agent may not stop yet. It is false where the claim stands."""

    blocks: list[ev.HookVerdict] = field(default_factory=list)
    follow_ups: list[FollowUp] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.blocks or self.follow_ups)

    @property
    def text(self) -> str:
        """What an agent that converses is told."""
        reasons = [f"The {block.hook} hook blocked your stop. {block.reason}" for block in self.blocks]
        return "\n\n".join([*reasons, *(follow_up.prompt for follow_up in self.follow_ups)])


class HookRunner:
    """`HookRunner` asks the hooks of one attempt. It is false if the setup has none for this kind of task."""

    def __init__(self, attempt: AttemptContext, shell: HookShell | None = None) -> None:
        self._attempt = attempt
        configs = attempt.suite.setups[attempt.planned.setup].hooks_for(attempt.task.kind)
        hooks = [_new_hook(config, attempt, shell) for config in configs]
        self._hooks = sorted(hooks, key=lambda hook: hook._runs_last)

    def __bool__(self) -> bool:
        return bool(self._hooks)

    async def judge(self, claim: Claim, annotate: Annotate = lambda _name, _verdict: {}) -> Feedback:
        """Ask every hook. Raises `Fault` on an `error` verdict, so that a broken hook lets nothing pass."""
        feedback = Feedback()
        for hook in self._hooks:
            self._attempt.emit(ev.PhaseStarted(phase="hook", hook=hook.config.label))
            began = self._attempt.clock.now()
            answer, ending = await self._answer(hook, claim, began + hook.config.seconds + _GRACE_SECONDS)
            if isinstance(answer, FollowUp):
                feedback.follow_ups.append(answer)
                continue
            event = ev.HookVerdict(
                hook=hook.config.label,
                verdict=answer.verdict,
                reason=answer.reason,
                seconds=self._attempt.clock.now() - began,
                opinion=answer.opinion,
                probabilities=answer.probabilities,
                **annotate(hook.config.label, answer),
            )
            self._attempt.emit(event)
            if answer.verdict == "error":
                raise ending or Fault(f"hook {event.hook} failed: {answer.reason}")
            self._attempt.check_priced()
            if answer.verdict == "block":
                if answer.stuck:
                    raise StopAttempt(Reason.STUCK, answer.reason)
                feedback.blocks.append(event)
        return feedback

    async def _answer(
        self, hook: StopHook, claim: Claim, due: float
    ) -> tuple[Verdict | FollowUp, StopAttempt | None]:
        """The hook's answer, and for an error any ending that names its cause better than a `Fault` does."""
        deadline = asyncio.timeout(None)
        try:
            async with self._attempt.clock.alarm(deadline, due):
                return _checked(await call_user_code(hook.check, claim)), None
        except StopAttempt as ended:
            if ended.reason in _NOT_THE_HOOKS:
                raise
            # The player must not be failed for trouble that is the hook's.
            return Verdict("error", str(ended)), ended if ended.reason in INVALID else None
        except Exception as error:
            late = f"gave no verdict in {hook.config.seconds:g} seconds"
            return Verdict("error", late if deadline.expired() else described(error)), None


class _FunctionHook(StopHook):
    """A plain function as a hook."""

    async def check(self, claim: Claim) -> Any:
        function = self.config.plugin
        return await call_user_code(partial(function, **arguments_for(function, self.params, "claim")), claim)


def _new_hook(config: HookConfig, attempt: AttemptContext, shell: HookShell | None) -> StopHook:
    plugin = _FunctionHook if isinstance(config, FunctionHookConfig) else config.plugin
    # One attempt's changes to its params must reach no other.
    own = {key: deepcopy(value) for key, value in config if key not in HookConfig.model_fields}
    config = config.model_copy(update=own)
    hook: StopHook = new_instance(plugin, config=config, _attempt=attempt, _shell=shell)
    return hook


_VERDICT = TypeAdapter(Verdict)


def _checked(given: object) -> Verdict | FollowUp:
    if isinstance(given, FollowUp):
        return given
    if not isinstance(given, Verdict) or given.verdict not in ("allow", "block", "error"):
        raise TypeError(f"check must return a Verdict of allow, block or error, and not {given!r:.200}")
    fields = asdict(given)
    if isinstance(given.reason, str):  # Half an emoji cannot be stored.
        fields["reason"] = given.reason.encode(errors="replace").decode()
    try:
        return _VERDICT.validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise TypeError(f"Verdict.{first['loc'][0]}: {first['msg']}") from None
