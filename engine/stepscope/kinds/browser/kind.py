"""This module defines the browser task kind."""

from collections.abc import Sequence

from stepscope.attempt import escalation
from stepscope.attempt.context import AttemptContext, AttemptResult, SandboxPolicy
from stepscope.data import Blob
from stepscope.errors import BadInput, Fault
from stepscope.graders.runner import refuse_live
from stepscope.kinds.base import Control, Earlier, Kind, is_false_done, passes
from stepscope.kinds.browser import (
    agent_session,
    choices,
    grader,
    questions,
    shared_start,
    storage_state,
    stored_page,
    stored_questions,
)
from stepscope.kinds.browser.attempt import play
from stepscope.kinds.browser.evidence import ClaimedPage
from stepscope.kinds.browser.page import Operation, Page
from stepscope.kinds.browser.session import driver, shared_browser
from stepscope.kinds.browser.solution import BrowserSolution
from stepscope.kinds.browser.task import BrowserTask
from stepscope.log.events import Check, Fork, Graded, Planned, Role
from stepscope.log.fold import AttemptView
from stepscope.log.outcomes import Reason
from stepscope.suite.hooks import ModelHookConfig
from stepscope.suite.load import api_of
from stepscope.suite.schema import Limits, Suite


class BrowserKind(Kind):
    """A model reaches a goal on a web page, and the final page is graded."""

    task_type = BrowserTask
    solution_type = BrowserSolution
    budgets = ("seconds", "actions", "decisions", "cost_usd")
    played_by = frozenset({"decide", "browse"})
    graded_live = ("episode",)
    takes_setups = True
    training_examples = staticmethod(stored_questions.training_examples)
    share_start = staticmethod(shared_start.play)
    rebuild_questions = staticmethod(stored_questions.of_attempt)

    @staticmethod
    def models_used(suite: Suite, planned: Planned) -> dict[str, Role]:
        config = suite.models[planned.model]
        cast: dict[str, Role] = {config.text_helper or planned.model: "helper"}
        if teacher := config.takeover:
            cast[suite.models[teacher].text_helper or teacher] = "helper"
            cast[teacher] = "teacher"
        for hook in suite.setups[planned.setup].hooks_for("browser"):
            cast |= hook.named_models()
        for name in suite.judges.get(planned.task, ()):
            if name in suite.models:  # The suite of a control or a regrade has no judge.
                cast.setdefault(name, "judge")
        return cast | escalation.models_used(suite, planned.model)

    @staticmethod
    def prepare(suite: Suite, plan: Sequence[Planned], host: SandboxPolicy) -> dict[str, str]:
        for model, setup in dict.fromkeys((entry.model, entry.setup) for entry in plan):
            for hook in suite.setups[setup].hooks_for("browser"):
                asks_player = isinstance(hook, ModelHookConfig) and not hook.model
                is_outside = agent_session.is_outside(suite, model)
                if asks_player and (is_outside or api_of(suite.models[model]).scripted):
                    advice = f'give the hook a model, as in {{ use = "{hook.use}", model = "local" }}'
                    raise BadInput(f"setups.{setup}: {model} cannot judge its own claims; {advice}")
        for path in {task.storage_state for task in suite.tasks if isinstance(task, BrowserTask)}:
            if path and path.exists():  # A cluster's worker is sent it later.
                storage_state.read(path)
        return agent_session.prepare(suite, plan, host) | {"browser": driver().prepare()}

    @staticmethod
    async def play(attempt: AttemptContext) -> AttemptResult:
        assert isinstance(attempt.task, BrowserTask)
        return await play(attempt, attempt.task)

    @staticmethod
    async def regrade(attempt: AttemptContext, earlier: Earlier) -> AttemptResult:
        task, view = attempt.task, earlier.view
        assert isinstance(task, BrowserTask)
        refuse_live(task)
        conditions = attempt.secrets.filled(task.expect).css if task.expect else []

        async def graded(evidence: Blob) -> tuple[ClaimedPage, list[Check]]:
            page = ClaimedPage.model_validate_json(earlier.read(evidence))
            if new := [condition for condition in conditions if condition.selector not in page.matches]:
                page = await stored_page.with_matches(await shared_browser(attempt), page, new)
            return page, await grader.Grading(attempt, task, page).checks()

        if view.first_claim and view.first_claim.evidence and not task.episode:
            attempt.emit(Graded(checks=(await graded(view.first_claim.evidence))[1], final=False))
        if view.grade is None:  # A hook blocked its claim, and it then ended without one.
            assert view.summary.reason is not None
            return AttemptResult(view.summary.outcome, view.summary.reason, view.summary.detail)
        page, final = await graded(view.evidence)
        attempt.emit(Graded(checks=final, evidence=view.evidence))
        return grader.ending(task, page, final)

    @staticmethod
    def check_regrade(task: BrowserTask, view: AttemptView) -> None:
        if task.expects_blocked and view.summary.reason is Reason.BLOCKED and view.grade is None:
            raise Fault("it gave up, and its page was not kept; run it again")

    @staticmethod
    def controls(task: BrowserTask) -> list[Control]:
        judged = bool(task.judges())
        if task.expect and judged:  # A control calls no model.
            rest = task.expect.model_copy(update={"judge": None})
            task = task.model_copy(update={"expect": rest if rest.asks_something else None})
        if not (task.expect or task.episode or task.graders):
            return []
        starts_undone = task.check_start
        task = task.model_copy(update={"check_start": False})  # The first control is that check.
        idle = task.model_copy(update={"solution": [], "limits": Limits()})
        # A grader that raises on a wrong page would take every failure out of the pass rate.
        strict = bool(task.graders or (task.expect and task.expect.command))
        at_start = Control(
            "the start page can be graded" if judged else "the start page fails",
            idle,
            (lambda view: view.grade is not None) if judged else is_false_done,
            cheap=not task.episode,
            strict=strict,
            reusable=task.site is not None,
            unprovable=f"task {task.id} is left out: it passes with nothing done"
            if task.skip_if_done
            else None,
            start=None if judged else shared_start.key_of(task),
        )
        controls = [at_start] if starts_undone else []
        if task.solution is not None:  # not cheap: it acts on what may be a real site
            controls.append(Control("the solution passes", task, passes, cheap=False))
        return controls

    @staticmethod
    def check_fork(suite: Suite, fork: Fork) -> None:
        if fork.calls is not None:
            return
        if any(agent_session.is_outside(suite, name) for name in suite.run.models):
            raise BadInput(
                "an outside agent cannot take up a browser attempt, unless it is its own through the gateway;"
                " run it again instead"
            )
        if any(past.decided.operation not in Operation.__members__ for past in fork.past):
            raise BadInput("an outside agent's steps cannot be repeated by a model; fork from step 1")
        if fork.message:
            raise BadInput("a message is for a coding agent; a browser fork takes another choice or model")
        if not fork.state:
            raise BadInput(f"step {fork.step} ended before its page was read; fork from an earlier one")
        asked = questions.questions(
            "", Page.model_validate_json(fork.state), questions.switched_off(suite.browser)
        )
        if fork.choice and not choices.is_offered(asked, fork.choice):
            offered = "; ".join(f"{name}: {', '.join(question.options)}" for name, question in asked.items())
            raise BadInput(f"that choice was not offered at step {fork.step}. Offered were {offered}")
