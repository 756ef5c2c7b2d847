"""Applies a changed grader to what a run stored. No model is called, and the log keeps every grade."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from stepscope import aside, controls
from stepscope import events as ev
from stepscope.attempt import Attempt, Ending
from stepscope.data import Blob, to_json
from stepscope.errors import BadInput
from stepscope.fold import AttemptView, Summary
from stepscope.importing import storing
from stepscope.keys import Keys
from stepscope.outcomes import Outcome
from stepscope.plan import kind_of
from stepscope.preflight import preflight
from stepscope.runs import host_for
from stepscope.store.locks import RunLock
from stepscope.store.restoring import Restored
from stepscope.store.writer import Log
from stepscope.suite import files
from stepscope.suite.load import load
from stepscope.suite.source import Source, find, read_file


@dataclass(frozen=True)
class Regrade:
    before: Summary
    after: ev.Regraded | None
    note: str = ""
    """Why there is no new grade, or why it needs care."""

    @property
    def flipped(self) -> bool:
        return self.after is not None and self.after.outcome != self.before.outcome


def regrade(
    db: Path, run_id: str, source: Source | None, warn: Callable[[str], None], *, sandbox: bool = True
) -> list[Regrade]:
    """Grade by `source`, or else by the run's own suite as it is now. Attempts never graded are left out."""
    with Log(db) as log, closing(RunLock.take(db, run_id)):
        storing.refuse(log, run_id, "regraded")
        source = source or _as_it_is_now(log.start(run_id))
        suite = load(source)
        log.keys, suite = Keys.of(suite), aside.for_script(suite)
        tasks = {task.id: task for task in suite.tasks}
        results, views, plays = [], [], []
        for summary in log.attempts(run_id):
            restored = Restored(log, run_id)
            view, task = restored.view(summary.id), tasks.get(summary.task)
            if summary.ended_at is None or view.grade is None or view.grade.evidence is None:
                continue
            if task is None or task.kind != summary.kind:
                results.append(Regrade(summary, None, f"the suite has no such {summary.kind} task now"))
                continue
            views.append(view)
            plays.append(aside.Play(task, how=partial(_regrade_one, restored, view)))

        # A model's code is run again, so without a sandbox the user must allow it.
        scripted = all(view.summary.scripted for view in views)
        host = replace(host_for(db, source.file, sandbox), trusts_script=scripted)
        planned = [play.planned for play in plays]
        versions, hashes = preflight(suite, planned, host), files.hashes(suite, host.private)
        try:
            log.append(run_id, controls.before_run(log, suite, planned, host, hashes, versions))
        except controls.Unproved as error:
            # Not refused: nothing is paid for, and the earlier grades are kept.
            warn(f"the changed grader is not proved: {error.cause}")
            log.append(run_id, [ev.Noticed(text=f"regraded with a grader that is not proved: {error.cause}")])

        def on_view(position: int, again: AttemptView) -> None:
            results.append(_compared(views[position], again, plays[position]))
            if after := results[-1].after:
                log.append(run_id, [after])

        aside.play_all(suite, host, plays, on_view)
    return results


async def _regrade_one(restored: Restored, view: AttemptView, attempt: Attempt) -> Ending:
    return await kind_of(view.summary.kind).regrade(attempt, view, restored.read)


def _as_it_is_now(start: ev.RunStarted) -> Source:
    if start.suite_file and Path(start.suite_file).is_file():
        return read_file(Path(start.suite_file))
    try:
        return find(start.suite)
    except BadInput:
        raise BadInput(f"{start.suite_file or start.suite}: is gone; name the suite with --suite") from None


def _compared(then: AttemptView, now: AttemptView, play: aside.Play) -> Regrade:
    before, after = then.summary, now.summary
    if after.outcome is Outcome.INVALID or after.reason is None or now.grade is None:
        return Regrade(before, None, after.detail)
    regraded = ev.Regraded(
        attempt_id=before.id,
        clock=before.seconds or 0,
        outcome=after.outcome,
        reason=after.reason,
        detail=after.detail,
        score=after.score,
        checks=now.grade.checks,
        first_claim_checks=now.first_claim.checks if now.first_claim else None,
        task=Blob(to_json(kind_of(before.kind).grader(play.task))),
    )
    return Regrade(before, regraded, "" if then.goal == now.goal else "the model was asked in other words")
