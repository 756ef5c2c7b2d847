"""The steps of a browser attempt: observe, decide, commit, act."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from stepscope import deciding
from stepscope import events as ev
from stepscope.attempt import Attempt, Ending
from stepscope.browser import choices, grader, questions
from stepscope.browser.driver import Refused, Stale, Tab
from stepscope.browser.page import Operation, Page
from stepscope.browser.progress import Progress
from stepscope.browser.retracing import Retrace
from stepscope.browser.task import BrowserTask
from stepscope.data import Blob, Json
from stepscope.errors import Ended, Fault
from stepscope.outcomes import INVALID, Outcome, Reason

_FINAL_PAGE_SECONDS = 30
_LAST_PICTURE_SECONDS = 2
_STILL_SECONDS = 0.05


class BrowserLoop:
    def __init__(self, attempt: Attempt, task: BrowserTask, tab: Tab) -> None:
        self._attempt, self._task, self._tab = attempt, task, tab
        self._goal = task.brief
        player = attempt.planned.model
        self._player = attempt.model(player, "player")
        self._helper = attempt.model(attempt.suite.models[player].text_helper or player, "helper")
        self._switched_off = questions.switched_off(attempt.suite.browser)
        self._retrace = Retrace(attempt.planned.fork) if attempt.planned.fork else None
        self._history: list[Json] = []
        self._progress = Progress()
        self._actions = 0
        self._pictured = False

    async def play(self) -> Ending:
        attempt, task = self._attempt, self._task
        if task.episode:
            stated = await self._tab.evaluate(task.episode.start)
            self._goal = task.goal or str(stated)
            attempt.emit(ev.Briefed(goal=self._goal))
        async with self._filmed(), attempt.clock.limit(task.limits.seconds):
            ending = await self._steps()
        return ending or await self._grade()

    @asynccontextmanager
    async def _filmed(self) -> AsyncIterator[None]:
        """Keeps the screencast if one is wanted, and a picture of the last page."""
        filming = asyncio.create_task(self._film())
        try:
            yield
        except Ended:
            await self._last_picture()
            raise
        else:
            await self._last_picture()
        finally:
            filming.cancel()

    async def _film(self) -> None:
        attempt = self._attempt
        if attempt.suite.run.film:
            async for jpeg in self._tab.film():
                attempt.emit(ev.Filmed(frame=Blob(jpeg)))
                # A recording leaves out holds and pacing, so their frames would only fill the store.
                shown = attempt.clock.now()
                while attempt.clock.now() == shown:
                    await asyncio.sleep(_STILL_SECONDS)

    async def _last_picture(self) -> None:
        attempt, run = self._attempt, self._attempt.suite.run
        if (run.screenshots or run.film) and not self._pictured:
            with attempt.clock.aside(), suppress(TimeoutError):
                async with asyncio.timeout(_LAST_PICTURE_SECONDS):
                    if jpeg := await self._tab.screenshot():
                        attempt.emit(ev.Filmed(frame=Blob(jpeg)))

    async def _steps(self) -> Ending | None:
        """Returns None when the model claims done."""
        attempt, limits = self._attempt, self._task.limits
        attempt.begin_step()
        page = await self._tab.observe()
        while True:
            decided = await self._decide(page)
            if decided.operation == Operation.DONE:
                return None
            if decided.operation == Operation.BLOCKED:
                raise Ended(Reason.BLOCKED, f"the {decided.by} gave up")
            # Checked only now, so that a model may still say DONE after its last action.
            if self._actions >= limits.actions:
                raise Ended(Reason.ACTION_LIMIT, f"all {limits.actions} actions are used")
            acted = await self._act(page, decided)
            if ending := await self._episode_ending():
                return ending
            before, page = page, await self._tab.observe()
            self._remember(before, decided, acted, page)
            if attempt.step >= limits.decisions:
                raise Ended(Reason.DECISION_LIMIT, f"all {limits.decisions} decisions are used")
            attempt.begin_step()

    async def _decide(self, page: Page) -> ev.Decided:
        """The decision to act on, committed: the model's, unless a fork or a person makes it."""
        attempt = self._attempt
        attempt.emit(ev.Observed(url=page.url, page=Blob.of(page)))
        asked = questions.questions(self._goal, page, self._switched_off)
        picture = asyncio.create_task(self._picture())
        try:
            decided = self._retraced(page)
            if decided is None:
                state = questions.state(page, self._history)
                answers = await deciding.ask(self._player, state, asked, choices.target_needed)
                decided = choices.answered(page, answers)
            with attempt.clock.aside():
                await picture
        finally:
            picture.cancel()
        decided = await self._with_text(page, decided)
        if choice := await attempt.gate(decided, partial(choices.is_offered, asked)):
            decided = await self._with_text(page, choices.chosen(page, choice))
            await attempt.commit(decided)
        await attempt.pace()
        return decided

    def _retraced(self, page: Page) -> ev.Decided | None:
        decided, difference = self._retrace.next(page) if self._retrace else (None, None)
        if difference:
            self._attempt.emit(ev.Diverged(detail=difference))
            self._attempt.notice(
                f"at step {self._attempt.step} of the fork the page now differs: {difference}"
            )
        if decided is None:
            self._retrace = None
        return decided

    async def _picture(self) -> None:
        if self._attempt.suite.run.screenshots and (jpeg := await self._tab.screenshot()):
            self._attempt.emit(ev.Pictured(screenshot=Blob(jpeg)))
            self._pictured = True

    async def _with_text(self, page: Page, decided: ev.Decided) -> ev.Decided:
        typing = decided.operation == Operation.TYPE_TEXT and self._actions < self._task.limits.actions
        if not typing or decided.text is not None:
            return decided
        field, _ = questions.locate(page, decided.target_key or "")
        try:
            self._attempt.check_priced()
            text = await self._helper.write(questions.helper_request(self._goal, field, page, self._history))
        except Ended as ended:
            self._attempt.emit(decided)  # the player did decide, and its probabilities are kept
            if ended.reason in INVALID:
                raise
            # The player must not be failed for its helper.
            raise Ended(Reason.HELPER_ERROR, f"{self._helper.seat.name}: {ended}") from ended
        return decided.model_copy(update={"text": text})

    async def _act(self, page: Page, decided: ev.Decided) -> ev.Acted:
        self._pictured = False
        try:
            await self._tab.act(choices.action(page, decided))
            acted = ev.Acted(result="done")
            self._actions += 1
        except Stale as stale:
            acted = ev.Acted(result="stale", detail=str(stale))
        except Refused as refused:
            acted = ev.Acted(result="refused", detail=str(refused))
        self._attempt.emit(acted)
        if self._retrace and acted.result != "stale":
            self._retrace.made()
        return acted

    def _remember(self, before: Page, decided: ev.Decided, acted: ev.Acted, after: Page) -> None:
        if acted.result == "stale":
            self._progress.after_stale(acted.detail)
            return
        entry = {"step": self._attempt.step, **choices.history_entry(before, decided)}
        if acted.result == "refused":
            self._progress.after_refusal(acted.detail)
            entry |= {"page_changed": False, "refused": acted.detail}
        else:
            entry["page_changed"] = self._progress.after_action(
                before, choices.action(before, decided), after
            )
        self._history.append(entry)

    async def _episode_ending(self) -> Ending | None:
        if self._task.episode is None or (won := await self._tab.evaluate(self._task.episode.result)) is None:
            return None
        self._attempt.emit(ev.Graded(checks=[ev.Check(text="the page gave its reward", passed=bool(won))]))
        if won:
            return Ending(Outcome.PASSED, Reason.DONE)
        return Ending(Outcome.FAILED, Reason.WRONG, "the page ended the episode without reward")

    async def _grade(self) -> Ending:
        if self._task.episode:
            unfinished = Ending(Outcome.FAILED, Reason.FALSE_DONE, "the page had not ended the episode")
            return await self._episode_ending() or unfinished
        try:
            async with asyncio.timeout(_FINAL_PAGE_SECONDS):
                page = await self._tab.final(self._task.selectors)
        except TimeoutError:
            raise Fault(f"the final page could not be read in {_FINAL_PAGE_SECONDS} seconds") from None
        return grader.judge(self._attempt, self._task.expect, page)
