"""One coding attempt as every kind of agent sees it: a prompt, a workspace, turns to report, and a gate."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from stepscope.attempt.context import AttemptContext
from stepscope.data import Blob, sha256, to_json
from stepscope.errors import Fault, StopAttempt
from stepscope.kinds.coding import patch_evidence
from stepscope.kinds.coding.hook import FollowUp, Hook, Stop, Verdict
from stepscope.kinds.coding.task import CodingTask
from stepscope.kinds.coding.workspace import Workspace
from stepscope.log import events as ev
from stepscope.log.outcomes import Reason

DONE = "DONE"

# A hook that stops its own command at the deadline gets to say what that had printed.
_GRACE_SECONDS = 1

# What differs between two runs of one failure: durations, addresses, times of day and temporary names.
_NOISE = re.compile(
    r"\d+(\.\d+)? ?(s|ms|seconds)\b|0x[0-9a-f]+|\d+:\d\d:\d\d(\.\d+)?|pytest-\d+|\btmp\w{8}\b"
)


@dataclass(frozen=True)
class Feedback:
    """Why the agent may not stop yet: the reasons of the hooks that blocked, further prompts, or both."""

    blocks: list[str]
    follow_ups: list[FollowUp]

    @property
    def text(self) -> str:
        return "\n\n".join([*self.blocks, *(follow_up.prompt for follow_up in self.follow_ups)])


class Job:
    def __init__(
        self, attempt: AttemptContext, task: CodingTask, workspace: Workspace, stack: AsyncExitStack
    ) -> None:
        self.attempt, self.task, self.workspace = attempt, task, workspace
        self.setup = attempt.suite.setups[attempt.planned.setup]
        self.prompt = task.brief
        self.diff = ""
        self.ledger: dict[str, int] = {}
        """The step of each earlier block, by fingerprint."""
        self.first_claim: Workspace | None = None
        """A copy from the first claim, if the work went on after it."""
        self.stops = 0
        self._stack = stack
        hooks: list[Hook] = [hook.hook_type(hook, self) for hook in self.setup.hooks_for("coding")]
        self._hooks = sorted(hooks, key=lambda hook: hook.runs_last)

    def begin_turn(self) -> None:
        """Before each call of the model. Raises `StopAttempt` at a limit."""
        if self.attempt.step >= self.task.limits.turns:
            raise StopAttempt(Reason.TURN_LIMIT, f"all {self.task.limits.turns} turns are used")
        self.attempt.begin_step()

    async def decided(self, said: str, calls: Sequence[tuple[str, str]]) -> None:
        """Commit a turn before its calls, each a tool and a command, are run. No calls is a claim of done."""
        operation = calls[0][0] if calls else DONE
        target = "\n".join(command for _, command in calls) or None
        await self.attempt.commit_decision(ev.Decided(operation=operation, target=target, text=said or None))

    def messages(self) -> list[str]:
        """What a person has written to the agent since this was last asked."""
        messages = self.attempt.steering.take_messages()
        for text in messages:
            self.attempt.emit(ev.MessageSent(text=text, by="person"))
        return messages

    async def apply(self, diff: str) -> None:
        """Bring a stored change into the untouched workspace."""
        if diff:
            command = "git apply --whitespace=nowarn"
            applied = await self.workspace.run(command, self.task.limits.command_seconds, stdin=diff)
            if applied.exit_code != 0:
                raise Fault(f"the stored change does not apply to the repo: {applied.output.strip()}")
        await self.note_change()

    async def rebuild(self, grade: ev.Graded, read: Callable[[Blob], bytes]) -> None:
        """Turn the untouched workspace into the one that was graded. Raises `Fault`."""
        if grade.workspace:
            await self.workspace.rebuild(read(grade.workspace))
            await self.note_change()
        elif grade.evidence:
            patch = read(grade.evidence).decode()
            patch_evidence.refuse_broken(patch)
            await self.apply(patch)

    async def note_change(self) -> None:
        diff = await self.workspace.diff()
        if diff != self.diff:
            self.diff = diff
            self.attempt.emit(ev.Changed(diff=Blob.of(diff)))

    async def run_stop_hooks(self, said: str) -> Feedback | None:
        """Put a claim of done to every hook. None lets it stand. Raises `StopAttempt` or `Fault`."""
        if messages := self.messages():  # the claim was made before the agent had read them
            return Feedback([], [FollowUp(text) for text in messages])
        self.stops += 1
        await self.note_change()
        stop, feedback = Stop(self.stops, said), Feedback([], [])
        for hook in self._hooks:
            answer = await self._ask(hook, stop)
            if isinstance(answer, FollowUp):
                feedback.follow_ups.append(answer)
            elif answer.verdict == "error":
                raise Fault(f"hook {hook.name} failed: {answer.reason}")
            elif answer.stuck:
                raise StopAttempt(Reason.STUCK, answer.reason)
            elif answer.verdict == "block":
                feedback.blocks.append(f"The {hook.name} hook blocked your stop. {answer.reason}")
        self.ledger |= dict.fromkeys(stop.blocks, self.attempt.step)
        if not (feedback.blocks or feedback.follow_ups):
            return None
        self.attempt.emit(ev.MessageSent(text=feedback.text, by="hooks"))
        if self.first_claim is None:
            with self.attempt.clock.paused():
                self.first_claim = await self._stack.enter_async_context(self.workspace.copy())
        return feedback

    async def _ask(self, hook: Hook, stop: Stop) -> Verdict | FollowUp:
        began = self.attempt.clock.now()
        deadline = asyncio.timeout(None)
        try:
            async with self.attempt.clock.alarm(deadline, began + hook.config.seconds + _GRACE_SECONDS):
                answer = await hook.judge(stop)
        except StopAttempt:
            raise
        except Exception as error:
            late = f"gave no verdict in {hook.config.seconds:g} seconds"
            answer = Verdict("error", late if deadline.expired() else f"{type(error).__name__}: {error}")
        if isinstance(answer, FollowUp):
            return answer
        fingerprint = None
        if answer.verdict == "block" and not answer.stuck:
            failure = _NOISE.sub("", answer.failure or answer.reason)
            fingerprint = sha256(to_json([self.diff, hook.name, failure]))[:12]
            stop.blocks[fingerprint] = hook.name
        self.attempt.emit(
            ev.HookVerdict(
                hook=hook.name,
                verdict=answer.verdict,
                reason=answer.reason,
                seconds=self.attempt.clock.now() - began,
                opinion=answer.opinion,
                fingerprint=fingerprint,
            )
        )
        return answer
