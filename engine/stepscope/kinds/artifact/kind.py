"""This module defines the artifact task kind."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from stepscope import plugins
from stepscope.attempt.context import AttemptContext, AttemptResult, SandboxPolicy
from stepscope.data import Blob
from stepscope.graders.base import Submission
from stepscope.graders.runner import refuse_live, run_graders
from stepscope.kinds.artifact import grader
from stepscope.kinds.artifact.extract_html import html_in
from stepscope.kinds.artifact.runner import ArtifactRunner, RenderResult
from stepscope.kinds.artifact.solution import ArtifactSolution
from stepscope.kinds.artifact.task import ArtifactTask
from stepscope.kinds.base import Control, Earlier, Kind, passes
from stepscope.log import events as ev
from stepscope.log.fold import AttemptView
from stepscope.models.base import Conversation, Message
from stepscope.suite.schema import Suite

# It states the conditions that the page is run under, and none of the features that are looked for.
SYSTEM = (
    "Reply with one complete, self-contained HTML file, with its styles and scripts inline. "
    "It will run in a sandboxed frame with no network, cookies or storage, so it can load no library, "
    "font or image. It must start moving by itself, without a click."
)

_PAGE_CHECKS = (grader.LOADS, grader.ANIMATES)


def _runner() -> type[ArtifactRunner]:
    runner: type[ArtifactRunner] = plugins.load("environments", "artifact_runner")
    return runner


class ArtifactKind(Kind):
    """A model writes one HTML page, which is read for features and run in a browser."""

    task_type = ArtifactTask
    solution_type = ArtifactSolution
    budgets = ("seconds", "cost_usd")
    played_by = frozenset({"chat"})

    @staticmethod
    def models_used(suite: Suite, planned: ev.Planned) -> dict[str, ev.Role]:
        return {planned.model: "player"}

    @staticmethod
    def prepare(suite: Suite, plan: Sequence[ev.Planned], host: SandboxPolicy) -> dict[str, str]:
        return {"browser": _runner().prepare()}

    @staticmethod
    async def play(attempt: AttemptContext) -> AttemptResult:
        task, model = attempt.task, attempt.model(attempt.planned.model, "player")
        attempt.begin_step()
        async with attempt.clock.limit(task.limits.seconds):
            reply = await model.chat(Conversation(SYSTEM, [], [Message("user", task.brief)]))
        await attempt.commit(ev.Decided(operation="REPLY", text=reply.text))
        attempt.check_priced()
        await attempt.pace()
        return await _grade(attempt, (html_in(reply.text) or "").encode(errors="replace"))

    @staticmethod
    async def regrade(attempt: AttemptContext, earlier: Earlier) -> AttemptResult:
        assert isinstance(attempt.task, ArtifactTask)
        refuse_live(attempt.task)
        return await _grade(attempt, earlier.read(earlier.view.evidence))

    @staticmethod
    def controls(task: ArtifactTask) -> list[Control]:
        pages = task.controls
        controls = [
            ("the pass control passes", pages.passing, passes),
            ("the fail control gets no feature points", pages.failing, _has_no_points)
            if task.features or not task.graders
            else ("the fail control fails a grader", pages.failing, _fails_a_grader),
            ("the decoy control moves and gets no feature points", pages.decoy, _moves_without_points),
        ]
        return [Control(name, _answered_with(task, page), holds) for name, page, holds in controls if page]


def _answered_with(task: ArtifactTask, page: Path) -> ArtifactTask:
    return task.model_copy(update={"controls": task.controls.model_copy(update={"passing": page})})


async def _grade(attempt: AttemptContext, page: bytes) -> AttemptResult:
    task = attempt.task
    assert isinstance(task, ArtifactTask)
    with attempt.grading():
        checks = await asyncio.to_thread(grader.feature_checks, task, page)
        rendered = await _runner().show(page) if page else RenderResult(error="the reply holds no HTML")
        checks += grader.page_checks(rendered)
        if page:
            checks += await run_graders(attempt, Submission(task, html=page.decode(errors="replace")))
    attempt.emit(ev.Graded(checks=checks, evidence=Blob(page) if page else None))
    return grader.ending(task, checks)


def _has_no_points(view: AttemptView) -> bool:
    """A control that holds no HTML would prove nothing."""
    return view.summary.score == 0 and view.grade is not None and view.grade.evidence is not None


def _fails_a_grader(view: AttemptView) -> bool:
    checks = view.grade.checks if view.grade else []
    return any(not check.passed for check in checks if check.text not in _PAGE_CHECKS)


def _moves_without_points(view: AttemptView) -> bool:
    """A decoy that broke or stood still would fail for another reason than its names."""
    checks = view.grade.checks if view.grade else []
    return _has_no_points(view) and all(check.passed for check in checks if check.text in _PAGE_CHECKS)
