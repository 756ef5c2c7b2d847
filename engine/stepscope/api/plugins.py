"""What a plug-in subclasses. Each class turns one plain method into the engine's own seam."""

from dataclasses import dataclass
from typing import final

from stepscope.api.records import Verdict
from stepscope.kinds.coding import check_runner, hook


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
