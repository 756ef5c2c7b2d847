"""One player's steps in a browser attempt: observe, decide, commit, act."""

from dataclasses import dataclass
from functools import partial

from stepscope.attempt.context import AttemptContext
from stepscope.data import Blob
from stepscope.errors import StopAttempt
from stepscope.kinds.browser import choices, questions
from stepscope.kinds.browser.driver import Refused, Stale, Tab
from stepscope.kinds.browser.fork_replay import ForkReplay
from stepscope.kinds.browser.history import History
from stepscope.kinds.browser.hook_runner import BrowserHookRunner, GradedPage, finished_episode
from stepscope.kinds.browser.limits import PlayerLimits
from stepscope.kinds.browser.page import Operation, Page
from stepscope.kinds.browser.players import Contestant, Player
from stepscope.kinds.browser.screenshots import Screenshots
from stepscope.kinds.browser.stall_detection import StallDetector
from stepscope.kinds.browser.task import BrowserTask
from stepscope.log import events as ev
from stepscope.log.outcomes import INVALID, Reason


@dataclass
class Scene:
    """What a teacher finds as the contestant left it."""

    task: BrowserTask
    tab: Tab
    goal: str
    history: History


class BrowserLoop:
    def __init__(
        self,
        attempt: AttemptContext,
        scene: Scene,
        player: Player,
        budget: PlayerLimits,
        gate: BrowserHookRunner,
    ) -> None:
        self._attempt, self._player, self._budget, self._gate = attempt, player, budget, gate
        self._task, self._tab, self._goal, self._history = scene.task, scene.tab, scene.goal, scene.history
        self._switched_off = questions.switched_off(attempt.suite.browser)
        # The fork and the hooks are the contestant's, and a teacher is bound by neither.
        self._competing, fork = isinstance(player, Contestant), attempt.planned.fork
        self._retrace = ForkReplay(fork) if fork and self._competing else None
        self._progress = StallDetector()
        self._camera = Screenshots(attempt, scene.tab)
        self.has_acted = False

    async def play(self) -> GradedPage:
        """Until an episode ends, or a claim of done gets past the hooks. Raises `StopAttempt`."""
        while True:
            async with self._camera.rolling(), self._budget.in_time():
                reached = await self._steps()
            if isinstance(reached, GradedPage):
                return reached
            reading = await self._gate.read(self._tab)
            if not (self._competing and await self._sent_back(*reached, reading)):
                return reading

    async def _steps(self) -> GradedPage | tuple[Page, ev.Decided]:
        """Returns the end of the episode, or a claim of done with its page."""
        self._budget.begin_step()
        page = await self._tab.observe()
        while True:
            decided = await self._decide(page)
            if decided.operation == Operation.DONE:
                return page, decided
            if decided.operation == Operation.BLOCKED:
                raise StopAttempt(Reason.BLOCKED, f"{decided.model or f'the {decided.by}'} gave up")
            # Checked only now, so that a model may still say DONE after its last action.
            self._budget.check_actions()
            acted = await self._act(page, decided)
            if reading := await finished_episode(self._task, self._tab):
                return reading
            before, page = page, await self._tab.observe()
            self._check_progress(before, decided, acted, page)
            self._budget.begin_step()

    async def _sent_back(self, page: Page, claim: ev.Decided, reading: GradedPage) -> bool:
        stands = False
        try:
            async with self._budget.in_time():
                blocks = await self._gate.blocks(self._goal, reading)
            stands = not blocks
        finally:
            if not stands:
                self._gate.set_aside(reading)
        if blocks:
            self._retrace = None  # a fork's chosen DONE is made once
            self._history.blocked(self._attempt.step, page, claim, blocks)
            self._progress.after_block(page, blocks[0].hook)
        return bool(blocks)

    async def _decide(self, page: Page) -> ev.Decided:
        """The decision to act on, committed: the player's, unless a fork or a person makes it."""
        attempt = self._attempt
        attempt.emit(ev.Observed(url=page.url, page=Blob.of(page)))
        self._history.saw(page)
        asked = questions.questions(self._goal, page, self._switched_off)
        async with self._camera.picturing():
            decided = self._retraced(page)
            if decided is None:
                decided = await self._player.decide(page, questions.state(page, self._history.entries), asked)
        decided = await self._with_text(page, decided)
        if choice := await attempt.commit_decision(decided, partial(choices.is_offered, asked)):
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

    async def _with_text(self, page: Page, decided: ev.Decided) -> ev.Decided:
        typing = decided.operation == Operation.TYPE_TEXT and self._budget.may_act
        if not typing or decided.text is not None:
            return decided
        field, _ = questions.locate(page, decided.target_key or "")
        helper = self._player.helper
        try:
            self._attempt.check_priced()
            text = await helper.write(
                questions.helper_request(self._goal, field, page, self._history.entries)
            )
        except StopAttempt as ended:
            self._attempt.emit(decided)  # the player did decide, and its probabilities are kept
            if ended.reason in INVALID:
                raise
            # The player must not be failed for its helper.
            raise StopAttempt(Reason.HELPER_ERROR, f"{helper.context.name}: {ended}") from ended
        return decided.model_copy(update={"text": text})

    async def _act(self, page: Page, decided: ev.Decided) -> ev.Acted:
        self._camera.up_to_date, self.has_acted = False, True
        try:
            await self._tab.act(choices.action(page, decided))
            acted = ev.Acted(result="done")
            self._budget.actions += 1
        except Stale as stale:
            acted = ev.Acted(result="stale", detail=str(stale))
        except Refused as refused:
            acted = ev.Acted(result="refused", detail=str(refused))
        self._attempt.emit(acted)
        self._history.acted(self._attempt.step, page, decided, acted)
        if self._retrace and acted.result != "stale":
            self._retrace.made()
        return acted

    def _check_progress(self, before: Page, decided: ev.Decided, acted: ev.Acted, after: Page) -> None:
        if acted.result == "stale":
            self._progress.after_stale(acted.detail)
        elif acted.result == "refused":
            self._progress.after_refusal(acted.detail)
        else:
            self._progress.after_action(before, choices.action(before, decided), after)
