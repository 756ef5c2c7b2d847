"""The steps of a browser attempt: observe, decide, commit, act."""

import asyncio

from stepscope import deciding
from stepscope import events as ev
from stepscope.attempt import Attempt, Ending
from stepscope.browser import grader, questions
from stepscope.browser.driver import Refused, Stale, Tab
from stepscope.browser.page import Action, Element, Operation, Page
from stepscope.browser.progress import Progress
from stepscope.browser.task import BrowserTask
from stepscope.data import Blob, Json
from stepscope.errors import Ended
from stepscope.model import Answer
from stepscope.outcomes import INVALID, Outcome, Reason

_FINAL_PAGE_SECONDS = 20


class BrowserLoop:
    def __init__(self, attempt: Attempt, task: BrowserTask, tab: Tab) -> None:
        self._attempt, self._task, self._tab = attempt, task, tab
        self._goal = task.brief
        self._player = attempt.model(attempt.planned.model, "player")
        helper = attempt.suite.models[attempt.planned.model].text_helper or attempt.planned.model
        self._helper = attempt.model(helper, "helper")
        options = attempt.suite.browser
        switches = {Operation.PRESS_ENTER: options.press_enter, Operation.BACK: options.back}
        self._switched_off = {operation for operation, on in switches.items() if not on}
        self._history: list[Json] = []
        self._progress = Progress()
        self._actions = 0

    async def play(self) -> Ending:
        attempt, task = self._attempt, self._task
        if task.episode:
            stated = await self._tab.evaluate(task.episode.start)
            self._goal = task.goal or str(stated)
            attempt.emit(ev.Briefed(goal=self._goal))
        async with attempt.clock.limit(task.limits.seconds):
            ending = await self._steps()
        return ending or await self._grade()

    async def _steps(self) -> Ending | None:
        """Returns None when the model claims done."""
        attempt, limits = self._attempt, self._task.limits
        attempt.begin_step()
        page = await self._tab.observe()
        while True:
            action, decided = await self._decide(page)
            await attempt.commit(decided)
            attempt.check_priced()
            await attempt.pace()
            if action.operation is Operation.DONE:
                return None
            if action.operation is Operation.BLOCKED:
                raise Ended(Reason.BLOCKED, "the model gave up")
            # Checked only now, so that a model may still say DONE after its last action.
            if self._actions >= limits.actions:
                raise Ended(Reason.ACTION_LIMIT, f"all {limits.actions} actions are used")
            acted = await self._act(action)
            if ending := await self._episode_ending():
                return ending
            before, page = page, await self._tab.observe()
            self._remember(before, action, decided, acted, page)
            if attempt.step >= limits.decisions:
                raise Ended(Reason.DECISION_LIMIT, f"all {limits.decisions} decisions are used")
            attempt.begin_step()

    async def _decide(self, page: Page) -> tuple[Action, ev.Decided]:
        self._attempt.emit(ev.Observed(url=page.url, page=Blob.of(page)))
        picture = asyncio.create_task(self._picture())
        try:
            state = questions.state(page, self._history)
            asked = questions.questions(self._goal, page, self._switched_off)
            answers = await deciding.ask(self._player, state, asked, _target_needed)
            with self._attempt.clock.aside():
                await picture
        finally:
            picture.cancel()
        return await self._as_action(page, answers)

    async def _picture(self) -> None:
        if self._attempt.suite.run.screenshots and (jpeg := await self._tab.screenshot()):
            self._attempt.emit(ev.Pictured(screenshot=Blob(jpeg)))

    async def _as_action(self, page: Page, answers: dict[str, Answer]) -> tuple[Action, ev.Decided]:
        operation = Operation(answers["operation"].choice)
        decided = ev.Decided(
            operation=operation,
            probabilities=answers["operation"].probabilities,
            target_probabilities={
                name: answer.probabilities
                for name, answer in answers.items()
                if name != "operation" and answer.probabilities
            },
        )
        if (question := questions.target_question(operation)) is None:
            return Action(operation=operation), decided
        key = answers[question].choice
        element, entry = questions.locate(page, key)
        decided = decided.model_copy(update={"target": questions.label(element, entry), "target_key": key})
        if operation is Operation.TYPE_TEXT and self._actions < self._task.limits.actions:
            try:
                text = await self._field_text(element, page)
            except Ended:
                self._attempt.emit(decided)  # the player did decide, and its probabilities are kept
                raise
            decided = decided.model_copy(update={"text": text, "secret": element.input_type == "password"})
        return Action(operation=operation, element=element.index, option=entry, text=decided.text), decided

    async def _field_text(self, field: Element, page: Page) -> str:
        self._attempt.check_priced()
        try:
            return await self._helper.write(questions.helper_request(self._goal, field, page, self._history))
        except Ended as ended:
            if ended.reason in INVALID:
                raise
            # The player must not be failed for its helper.
            raise Ended(Reason.HELPER_ERROR, f"{self._helper.seat.name}: {ended}") from ended

    async def _act(self, action: Action) -> ev.Acted:
        try:
            await self._tab.act(action)
            acted = ev.Acted(result="done")
            self._actions += 1
        except Stale as stale:
            acted = ev.Acted(result="stale", detail=str(stale))
        except Refused as refused:
            acted = ev.Acted(result="refused", detail=str(refused))
        self._attempt.emit(acted)
        return acted

    def _remember(
        self, before: Page, action: Action, decided: ev.Decided, acted: ev.Acted, after: Page
    ) -> None:
        if acted.result == "stale":
            self._progress.after_stale(acted.detail)
            return
        entry: Json = {
            "step": self._attempt.step,
            "action": decided.target,
            "kind": action.operation.lower(),
            "text": action.text,
        }
        if decided.target_key and (context := questions.locate(before, decided.target_key)[0].context):
            entry["context"] = context
        if acted.result == "refused":
            self._progress.after_refusal(acted.detail)
            entry |= {"page_changed": False, "refused": acted.detail}
        else:
            entry["page_changed"] = self._progress.after_action(before, action, after)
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
        expect = self._task.expect
        async with asyncio.timeout(_FINAL_PAGE_SECONDS):
            page = await self._tab.final([condition.selector for condition in expect.css] if expect else [])
        checks = grader.grade(expect, page) if expect else []
        self._attempt.emit(ev.Graded(checks=checks, evidence=Blob.of(page)))
        return Ending.of_claim(checks)


def _target_needed(answers: dict[str, Answer]) -> str | None:
    return questions.target_question(Operation(answers["operation"].choice))
