"""What a claim of done goes through: its page is read once, for the hooks and for the grader."""

import asyncio
from dataclasses import dataclass
from functools import partial

from stepscope.attempt.context import AttemptContext, AttemptResult
from stepscope.data import Blob
from stepscope.errors import Fault, StopAttempt
from stepscope.kinds.browser import grader
from stepscope.kinds.browser.driver import Tab
from stepscope.kinds.browser.hook import BrowserHook, Claim, Verdict
from stepscope.kinds.browser.page import FinalPage
from stepscope.kinds.browser.task import BrowserTask
from stepscope.log import events as ev
from stepscope.log.outcomes import LIMITS, Outcome, Reason
from stepscope.models.base import Model

_FINAL_PAGE_SECONDS = 30
_REWARD = "the page gave its reward"


@dataclass(frozen=True)
class GradedPage:
    """The page at a claim of done, and what the grader makes of it."""

    page: FinalPage | None
    """An episode's is read only for hooks."""
    checks: list[ev.Check]
    ending: AttemptResult

    @property
    def evidence(self) -> Blob | None:
        return Blob.of(self.page) if self.page else None


async def finished_episode(task: BrowserTask, tab: Tab) -> GradedPage | None:
    if task.episode is None or (won := await tab.evaluate(task.episode.result)) is None:
        return None
    lost = AttemptResult(Outcome.FAILED, Reason.WRONG, "the page ended the episode without reward")
    ending = AttemptResult(Outcome.PASSED, Reason.DONE) if won else lost
    return GradedPage(None, [ev.Check(text=_REWARD, passed=bool(won))], ending)


class BrowserHookRunner:
    """One per attempt."""

    def __init__(self, attempt: AttemptContext, task: BrowserTask) -> None:
        self._attempt, self._task = attempt, task
        self._hooks: list[BrowserHook] = [
            config.hook_type(config, partial(self._model, config.model or attempt.planned.model))
            for config in attempt.suite.setups[attempt.planned.setup].hooks_for("browser")
        ]
        self._claims = 0
        self._first_kept = False

    def _model(self, name: str) -> Model:
        self._attempt.check_money()
        return self._attempt.model(name, "hook")

    async def read(self, tab: Tab) -> GradedPage:
        task = self._task
        if task.episode:
            unfinished = AttemptResult(
                Outcome.FAILED, Reason.FALSE_DONE, "the page had not ended the episode"
            )
            return await finished_episode(task, tab) or GradedPage(
                await self._final(tab) if self._hooks else None,
                [ev.Check(text=_REWARD, passed=False)],
                unfinished,
            )
        with self._attempt.grading():
            page = await self._final(tab)
            checks = grader.grade(self._attempt.secrets.filled(task.expect), page) if task.expect else []
            checks = self._attempt.unseen.scrub_record(checks)
        return GradedPage(page, checks, AttemptResult.of_claim(checks))

    async def _final(self, tab: Tab) -> FinalPage:
        try:
            async with asyncio.timeout(_FINAL_PAGE_SECONDS):
                return await tab.final(self._task.selectors)
        except TimeoutError:
            raise Fault(f"the final page could not be read in {_FINAL_PAGE_SECONDS} seconds") from None

    def conclude(self, reading: GradedPage) -> AttemptResult:
        """The reading stands as the attempt's grade."""
        evidence = None if self._task.episode else reading.evidence  # an episode cannot be graded again
        self._attempt.emit(ev.Graded(checks=reading.checks, evidence=evidence))
        return reading.ending

    def set_aside(self, reading: GradedPage | None) -> None:
        """The contestant's claim does not end the attempt; or, with None, it has failed without one."""
        if not self._first_kept:
            checks, evidence = (reading.checks, reading.evidence) if reading else ([], None)
            self._attempt.emit(ev.Graded(checks=checks, evidence=evidence, final=False))
        self._first_kept = True

    async def blocks(self, goal: str, reading: GradedPage) -> list[ev.HookVerdict]:
        """Put a claim to every hook. No blocks let it stand. Raises `StopAttempt` or `Fault`."""
        if (page := reading.page) is None:
            return []
        self._claims += 1
        page = self._attempt.unseen.scrub_record(page)
        claim = Claim(self._claims, goal, page.url, page.title, page.text, page.html)
        verdicts = [await self._ask(hook, claim, reading) for hook in self._hooks]
        return [judged for judged in verdicts if judged.verdict == "block"]

    async def _ask(self, hook: BrowserHook, claim: Claim, reading: GradedPage) -> ev.HookVerdict:
        attempt = self._attempt
        began = attempt.clock.now()

        def record(verdict: Verdict) -> ev.HookVerdict:
            judged = ev.HookVerdict(
                hook=hook.name,
                verdict=verdict.verdict,
                reason=verdict.reason,
                seconds=attempt.clock.now() - began,
                probabilities=verdict.probabilities,
                page=reading.evidence,
                grader_passed=all(check.passed for check in reading.checks) if reading.checks else None,
            )
            attempt.emit(judged)
            return judged

        deadline = asyncio.timeout(None)
        try:
            async with attempt.clock.alarm(deadline, began + hook.config.seconds):
                verdict = await hook.judge(claim)
            judged = record(verdict)
        except StopAttempt as ended:
            if ended.reason in (*LIMITS - {Reason.CONTEXT_FULL}, Reason.COST_UNKNOWN, Reason.INTERRUPTED):
                raise
            judged = record(Verdict("error", str(ended)))
            # The player must not be failed for an answer that is the hook's.
            if ended.reason not in (Reason.API_ERROR, Reason.REQUEST_REFUSED, Reason.CONTEXT_FULL):
                raise
        except Exception as error:
            late = f"gave no verdict in {hook.config.seconds:g} seconds"
            judged = record(
                Verdict("error", late if deadline.expired() else f"{type(error).__name__}: {error}")
            )
        if judged.verdict == "error":
            raise Fault(f"hook {hook.name} failed: {judged.reason}")
        attempt.check_priced()
        if judged.verdict == "block" and verdict.stuck:
            raise StopAttempt(Reason.STUCK, judged.reason)
        return judged
