"""Has any model verify a stored change, so that its verdicts can be scored against the grader."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from stepscope.attempt.context import AttemptContext, AttemptResult
from stepscope.errors import BadInput
from stepscope.kinds.coding.kind import open_job
from stepscope.kinds.coding.verifier import examine, opinion_in
from stepscope.kinds.registry import traits_of
from stepscope.log import events as ev
from stepscope.log.fold import AttemptView
from stepscope.log.outcomes import Reason
from stepscope.runs import start, unstored
from stepscope.runs.preflight import preflight
from stepscope.store.reader import StoreReader
from stepscope.store.unmasked import Restored
from stepscope.store.writer import Log
from stepscope.suite.api_keys import Keys
from stepscope.suite.load import load


def ask_verifier(
    db: Path,
    attempt_id: str,
    verifier: str,
    repeat: int,
    on_answer: Callable[[ev.Asked], None],
    *,
    sandbox: bool = True,
) -> list[ev.Asked]:
    """Each answer is stored with the attempt's run, and changes nothing about the attempt."""
    with StoreReader(db) as store:
        restored = Restored(store, store.run_of(attempt_id))
        view = restored.view(attempt_id)
        summary, grade = view.summary, view.grade
        if (
            not traits_of(summary.kind).changes_code
            or grade is None
            or grade.evidence is None
            or not grade.checks
        ):
            raise BadInput(f"attempt {attempt_id} has no graded change; name a coding attempt that has ended")
        source = start.stored_source(store, summary.run_id, summary.task)
        stored = restored.read(grade.workspace or grade.evidence)
    source.data["setups"] = {}
    suite = unstored.bare(load(source, models=[verifier], setups=["verifier"], verifier=verifier))
    host = start.host_for(db, source.file, sandbox)
    play = unstored.TrialAttempt(suite.tasks[0], verifier, partial(_verify, grade, stored))
    preflight(suite, [play.planned], host)
    right = "PASS" if all(check.passed for check in grade.checks) else "FAIL"
    keys, answers = Keys.of(suite), []

    with Log(db, keys) as log:

        def on_view(_: int, asked: AttemptView) -> None:
            turns = [turn for step in asked.steps for turn in step.examined]
            finished = asked.summary.reason is Reason.DONE
            answer = ev.Asked.model_validate(
                {
                    "about": attempt_id,
                    "model": verifier,
                    "opinion": opinion_in(turns[-1].said) if finished else None,
                    "right_opinion": right,
                    "trouble": None if finished else f"{asked.summary.reason}: {asked.summary.detail}",
                    "calls": [call for step in asked.steps for call in step.calls],
                    "turns": turns,
                }
            )
            log.append(summary.run_id, [answer])
            answers.append(answer)
            on_answer(answer)

        unstored.play_all(suite, host, [play] * repeat, on_view)
    return answers


async def _verify(grade: ev.Graded, stored: bytes, attempt: AttemptContext) -> AttemptResult:
    async with open_job(attempt) as job, attempt.clock.limit(attempt.task.limits.seconds):
        await job.rebuild(grade, lambda _: stored)
        attempt.begin_step()
        await examine(job, attempt.planned.model, "verifier", 1)
    return AttemptResult(None, Reason.DONE)
