"""This module brings each app up once before a run, so that a broken one costs nothing."""

from collections.abc import Collection

from stepscope.attempt.context import AttemptContext, AttemptResult, SandboxPolicy
from stepscope.errors import BadInput
from stepscope.kinds.app_session import serving
from stepscope.log.fold import AttemptView
from stepscope.log.outcomes import Outcome, Reason
from stepscope.runs import unstored
from stepscope.suite.schema import Suite, TaskWithApp


def check_apps(suite: Suite, tasks: Collection[str], host: SandboxPolicy) -> None:
    """Raise `BadInput`, with the end of its log, if the app of one of these tasks does not come up."""
    due = set(tasks)
    users = {t.app: t for t in suite.tasks if t.id in due and isinstance(t, TaskWithApp) and t.app}

    def on_view(_position: int, view: AttemptView) -> None:
        if view.summary.outcome is Outcome.INVALID:
            raise BadInput(view.summary.detail)

    if users:
        plays = [unstored.TrialAttempt(task, how=_bring_up) for task in users.values()]
        # The models stay, so that the app lacks their keys now as it will later.
        scripted = unstored.for_script(suite)
        scripted = scripted.model_copy(update={"models": suite.models | scripted.models})
        unstored.play_all(scripted, host, plays, on_view)


async def _bring_up(attempt: AttemptContext) -> AttemptResult:
    assert isinstance(attempt.task, TaskWithApp)
    async with serving(attempt, attempt.task):
        return AttemptResult(None, Reason.DONE)
