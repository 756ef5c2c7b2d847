"""This module reads the stored claims of done, and what the latest grader makes of their pages."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from stepscope.data import Blob
from stepscope.kinds.browser import page_checks
from stepscope.kinds.browser.expect import Expect
from stepscope.kinds.browser.page import FinalPage
from stepscope.log import events as ev
from stepscope.log.fold import AttemptView
from stepscope.store import queries
from stepscope.store.reader import StoreReader


@dataclass(frozen=True)
class StoredClaim:
    """`StoredClaim` is the page at a claim of done, and whether the claim was right."""

    page: Blob
    right: bool | None
    """None if the task is not graded, or its new grader needs a selector that was not tried on this page."""


class StoredClaims:
    """`StoredClaims` finds the claims of done in one run's attempts."""

    def __init__(self, store: StoreReader, run_id: str) -> None:
        self._store = store
        self._regraded: dict[str, Expect | None] = {}
        for task, regraded in queries.latest_regrades(store, run_id, "browser").items():
            applied = json.loads(store.read(regraded.task))
            # Reading a store runs no code of the user's, so what their graders would say is unknown.
            expect = None if applied.get("graders") else applied.get("expect")
            self._regraded[task] = Expect.model_validate(expect) if expect else None

    def of(self, view: AttemptView) -> Iterator[StoredClaim]:
        """Yield each page once, in the order of the claims."""
        judged = [verdict for step in view.steps for verdict in step.verdicts if verdict.page]
        graded = [grade for grade in (view.first_claim, view.grade) if grade and grade.evidence]
        known = [(verdict.page, verdict.grader_passed) for verdict in judged]
        known += [(grade.evidence, _passed(grade.checks)) for grade in graded]
        for page, right in dict(known).items():
            assert page is not None
            yield StoredClaim(page, self._by_latest_grader(view, page, right))

    def _by_latest_grader(self, view: AttemptView, page: Blob, right: bool | None) -> bool | None:
        if view.summary.task not in self._regraded:
            return right
        if view.summary.regraded:
            for grade in (view.grade, view.first_claim):
                if grade and grade.evidence == page:
                    return _passed(grade.checks)
        # `regrade` looks only at an attempt's first and last claim.
        expect = self._regraded[view.summary.task]
        final = FinalPage.model_validate_json(self._store.read(page))
        if expect is None or expect.of_claim or expect.command:
            return None
        if any(condition.selector not in final.matches for condition in expect.css):
            return None
        return _passed(page_checks.grade(expect, final))


def _passed(checks: list[ev.Check]) -> bool | None:
    return all(check.passed for check in checks) if checks else None
