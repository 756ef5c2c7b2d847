"""This module handles a claim of done. Its page is read once, for the hooks and for the grader."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from stepscope.attempt.context import AttemptContext, AttemptResult
from stepscope.data import Blob, Json
from stepscope.errors import Fault
from stepscope.hooks.base import Claim
from stepscope.hooks.runner import HookRunner
from stepscope.kinds.browser import grader
from stepscope.kinds.browser.driver import Tab
from stepscope.kinds.browser.evidence import ClaimedPage, backend_of
from stepscope.kinds.browser.page import FinalPage
from stepscope.kinds.browser.task import BrowserTask
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason

_FINAL_PAGE_SECONDS = 30
_REWARD = "the page gave its reward"


@dataclass(frozen=True)
class GradedPage:
    """`GradedPage` is the page at a claim of done, and what the grader makes of it."""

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
    """Grades each claim of one browser attempt, and puts it to the hooks."""

    def __init__(self, attempt: AttemptContext, task: BrowserTask) -> None:
        self._attempt, self._task = attempt, task
        self._hooks = HookRunner(attempt)
        self._claims = 0
        self._first_kept = False

    async def read(
        self, tab: Tab, actions: Sequence[Json], answer: str | None, *, gave_up: bool = False
    ) -> GradedPage:
        attempt, task = self._attempt, self._task
        if answer is not None:
            attempt.emit(ev.Answered(text=answer or None))
        if task.episode:
            unfinished = AttemptResult(
                Outcome.FAILED, Reason.FALSE_DONE, "the page had not ended the episode"
            )
            return await finished_episode(task, tab) or GradedPage(
                await self._final(tab) if self._hooks else None,
                [ev.Check(text=_REWARD, passed=False)],
                unfinished,
            )
        with attempt.grading():
            evidence = ClaimedPage(**vars(await self._final(tab)), answer=answer, gave_up=gave_up)
            async with backend_of(attempt, task, tab.downloads) as backend:
                grading = grader.Grading(attempt, task, evidence, backend, actions)
                checks = await grading.checks()
        evidence = evidence.model_copy(update={"live_checks": grading.live_checks})
        return GradedPage(evidence, checks, grader.ending(task, evidence, checks))

    async def _final(self, tab: Tab) -> FinalPage:
        try:
            async with asyncio.timeout(_FINAL_PAGE_SECONDS):
                return await tab.final(self._task.selectors)
        except TimeoutError:
            raise Fault(f"the final page could not be read in {_FINAL_PAGE_SECONDS} seconds") from None

    def conclude(self, reading: GradedPage) -> AttemptResult:
        """Store a graded page as the attempt's grade."""
        evidence = None if self._task.episode else reading.evidence  # an episode cannot be graded again
        self._attempt.emit(ev.Graded(checks=reading.checks, evidence=evidence))
        return reading.ending

    def set_aside(self, reading: GradedPage | None) -> None:
        """Store the first claim, which does not end the attempt. None means the contestant failed without
        one.
        """
        if not self._first_kept:
            checks, evidence = (reading.checks, reading.evidence) if reading else ([], None)
            self._attempt.emit(ev.Graded(checks=checks, evidence=evidence, final=False))
        self._first_kept = True

    async def blocks(self, goal: str, reading: GradedPage, said: str = "") -> list[ev.HookVerdict]:
        """Put a claim to every hook, and return the blocks. Raises `StopAttempt` or `Fault`."""
        if (page := reading.page) is None:
            return []
        self._claims += 1
        page = self._attempt.unseen.scrub_record(page)
        claim = Claim(
            number=self._claims,
            request=goal,
            said=said,
            url=page.url,
            title=page.title,
            text=page.text,
            html=page.html,
        )
        passed = all(check.passed for check in reading.checks) if reading.checks else None
        feedback = await self._hooks.judge(
            claim, lambda _name, _verdict: {"page": reading.evidence, "grader_passed": passed}
        )
        return feedback.blocks
