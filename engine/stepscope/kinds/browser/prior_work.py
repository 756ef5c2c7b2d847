"""This module keeps an attempt from passing on another's work, on a site that nothing resets.

No request's method tells whether it changes a site. What tells is the task's own checks: where they failed
once, and now hold for a new visitor who does nothing, the work has been done for good.
"""

import asyncio
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from stepscope.attempt.context import AttemptContext
from stepscope.errors import Fault
from stepscope.kinds.browser import page_checks, session
from stepscope.kinds.browser.driver import Tab
from stepscope.kinds.browser.evidence import ClaimedPage, backend_of
from stepscope.kinds.browser.grader import Grading
from stepscope.kinds.browser.hook_runner import GradedPage
from stepscope.kinds.browser.page import FinalPage
from stepscope.kinds.browser.site_memory import SiteMemory
from stepscope.kinds.browser.start_check import SECOND_LOOK_SECONDS, page_as_it_is
from stepscope.kinds.browser.task import BrowserTask
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome

_BACKEND = "the backend"
_LOOK_SECONDS = 5
_ANCHOR = re.compile(r"#(?![/!]).*")


class PriorWork:
    """`PriorWork` notes where one attempt finds the work undone: on a page, or in the backend."""

    def __init__(self, attempt: AttemptContext, task: BrowserTask, memory: SiteMemory) -> None:
        self._attempt, self._task, self._memory = attempt, task, memory
        self._applies = (site := task.shared_site) is not None and not site.is_reset
        expect = attempt.secrets.filled(task.expect)
        self._expect = expect if self._applies and expect and (expect.text or expect.css) else None
        self._start: FinalPage | None = None
        self._looked_at: set[str] = set()
        self._undone: set[str] = set()

    @classmethod
    async def from_start(cls, attempt: AttemptContext, task: BrowserTask, tab: Tab) -> "PriorWork":
        """Raises `Fault` if the work is done already, in a place that the start check does not see."""
        prior = cls(attempt, task, SiteMemory(task, attempt.services))
        if prior._expect or prior._has_programs:
            with attempt.clock.paused():
                await prior._check_start(tab)
        return prior

    async def look(self, tab: Tab, url: str) -> None:
        """Read each page once, before anything is done on it."""
        if (url := _address(url)) in self._looked_at or not self._may_end_on(url):
            return
        self._looked_at.add(url)
        with self._attempt.clock.paused(), suppress(Fault, TimeoutError):
            async with asyncio.timeout(_LOOK_SECONDS):
                self._note(await page_as_it_is(self._task, tab))

    async def check_pass(self, graded: GradedPage) -> None:
        """Raises `Fault` if the pass may be an earlier attempt's. Logs it if the site has changed since."""
        if not (self._start and graded.page and graded.ending.outcome is Outcome.PASSED):
            return
        last = _address(graded.page.url)
        with self._attempt.clock.paused():
            if _BACKEND in self._undone and await self._is_done_in_backend():
                self._attempt.emit(ev.FoundChanged(place=_BACKEND))
                return
            if last not in self._undone and self._memory.was_undone(last):
                self._refuse(await self._first_done([last]))
            # Any other address may be a link that makes a change, which must not be made again.
            pages = [last, _address(self._start.url)] if self._attempt.suite.run.jobs > 1 else [last]
            with suppress(Fault):
                if done := await self._first_done([url for url in pages if url in self._undone]):
                    self._attempt.emit(ev.FoundChanged(place=urlsplit(done).path))

    @property
    def _has_programs(self) -> bool:
        task = self._task
        return self._applies and bool(task.graders or (task.expect and task.expect.command))

    async def _check_start(self, tab: Tab) -> None:
        task = self._task
        self._start = await page_as_it_is(task, tab)
        self._looked_at.add(_address(self._start.url))
        self._note(self._start)
        if self._has_programs and task.expect and task.expect.of_claim:  # The start check exempts it.
            if not await self._is_done_in_backend():
                self._saw_undone(_BACKEND)
            elif self._memory.was_undone(_BACKEND):
                self._refuse(_BACKEND)
        elif self._has_programs and task.check_start:  # That check has just found it undone.
            self._saw_undone(_BACKEND)
        if task.check_start and (url := self._memory.page_of_work()) and url not in self._undone:
            done = None
            with suppress(Fault):  # After a reset, a page that the work made is gone.
                done = await self._first_done([url])
            self._refuse(done)
            self._undone.add(url)

    def _refuse(self, place: str | None) -> None:
        if place and self._task.check_start and (site := self._task.shared_site):
            raise Fault(
                f"what the task expects of {urlsplit(place).path} holds for any visitor, and once did not; an"
                " earlier attempt or control may have done it, so reset the site. If you made that change,"
                f" run: stepscope cache --forget-site {shlex.quote(site.name)}"
            )

    def _may_end_on(self, url: str) -> bool:
        if self._expect is None:
            return False
        return any(page_checks.url_matches(pattern, url) for pattern in self._expect.urls or ["*"])

    def _note(self, page: FinalPage) -> None:
        is_sound = page.loaded and page.status < 500 and page.status not in (408, 429)
        if is_sound and self._may_end_on(page.url) and not self._shows_work(page):
            self._saw_undone(_address(page.url))

    def _saw_undone(self, place: str) -> None:
        self._undone.add(place)
        self._memory.saw_undone(place)

    def _shows_work(self, page: FinalPage) -> bool:
        assert self._expect
        return all(check.passed for check in page_checks.grade(self._expect, page, explains=False))

    async def _is_done_in_backend(self) -> bool:
        """The graders get the start page, no answer and no download, so only the backend can satisfy them."""
        attempt, task = self._attempt, self._task
        assert self._start
        page = ClaimedPage(**vars(self._start), answer="" if task.asks_answer else None)
        with suppress(Fault):  # A grader may look for what only the work brings about.
            async with backend_of(attempt, task, None) as backend:
                grading = Grading(attempt, task, page, backend)
                checks = await grading.program_checks()
            is_live = bool(grading.live_checks) or any(config.live for config in task.graders)
            return is_live and all(check.passed for check in checks)
        return False

    async def _first_done(self, urls: Sequence[str]) -> str | None:
        """The first of these pages that shows the work to a new visitor."""
        if not urls:
            return None
        attempt, task = self._attempt, self._task
        first = await session.start_url(attempt, task) if task.login or task.storage_state else urls[0]
        async with session.open_tab(attempt, task, first) as tab:
            for n, url in enumerate(dict.fromkeys(urls)):
                if n or task.login or url != first:
                    await tab.start(url)
                if not self._shows_work(await page_as_it_is(task, tab)):
                    continue
                await asyncio.sleep(SECOND_LOOK_SECONDS)
                if self._shows_work(await page_as_it_is(task, tab)):
                    if attempt.unseen.scrub_text(url) == url:
                        self._memory.keep_page_of_work(url)
                    return url
        return None


def _address(url: str) -> str:
    """An anchor names no other page, but an app's route does."""
    return _ANCHOR.sub("", url)
