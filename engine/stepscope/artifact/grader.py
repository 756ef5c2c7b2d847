"""Scores an artifact's features, and judges what it did when it was run."""

from stepscope.artifact import terms
from stepscope.artifact.stage import Showing
from stepscope.artifact.task import COMPUTED, NAMED, ArtifactTask
from stepscope.artifact.usage import Mention, mentions
from stepscope.attempt import Ending
from stepscope.events import Check
from stepscope.outcomes import Outcome, Reason

LOADS, ANIMATES = "loads without errors", "animates"
HALTED = "stopped: "
"""Starts the detail of a page that would also freeze or crash a reader's browser."""


def feature_checks(task: ArtifactTask, page: bytes) -> list[Check]:
    """One per feature. It counts as passed only with full points."""
    best: dict[str, Mention] = {}
    for mention in sorted(mentions(page), key=lambda mention: not mention.computes):
        best.setdefault(mention.identifier, mention)
    return [_feature(name, synonyms, list(best.values())) for name, synonyms in task.features.items()]


def _feature(name: str, synonyms: list[str], best_first: list[Mention]) -> Check:
    for mention in best_first:
        for term in synonyms:
            if terms.holds(mention.identifier, term):
                how = "takes part in a computation" if mention.computes else "is only named"
                detail = f"{term} {how}: {mention.identifier}, line {mention.line}"
                points = COMPUTED if mention.computes else NAMED
                return Check(text=name, passed=mention.computes, detail=detail, points=points)
    return Check(text=name, passed=False, detail=f"no identifier holds {' or '.join(synonyms)}", points=0)


def page_checks(showing: Showing) -> list[Check]:
    trouble = HALTED + showing.halted if showing.halted else showing.error
    moved = showing.moved and not showing.halted
    still = "it could not be watched" if showing.halted else "its picture stands still"
    return [
        Check(text=LOADS, passed=trouble is None, detail=trouble or ""),
        Check(text=ANIMATES, passed=moved, detail="" if moved else still),
    ]


def ending(task: ArtifactTask, checks: list[Check]) -> Ending:
    score = sum(check.points or 0 for check in checks)
    summary = f"{score:g} of {task.top_score} points, {task.pass_score:g} needed"
    faults = [check.detail for check in checks if check.points is None and not check.passed]
    if faults or score < task.pass_score:
        return Ending(Outcome.FAILED, Reason.WRONG, "; ".join([summary, *faults[:1]]), score)
    return Ending(Outcome.PASSED, Reason.DONE, summary, score)
