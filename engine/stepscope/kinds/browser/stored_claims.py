"""The stored claims of done, each with its page and what the latest grader makes of that."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from stepscope.data import Blob
from stepscope.kinds.browser import grader
from stepscope.kinds.browser.page import FinalPage
from stepscope.kinds.browser.task import Expect
from stepscope.log import events as ev
from stepscope.log.fold import AttemptView
from stepscope.store import queries
from stepscope.store.reader import StoreReader


@dataclass(frozen=True)
class StoredClaim:
    page: Blob
    right: bool | None
    """None if the task is not graded, or its new grader needs a selector that was not tried on this page."""


class StoredClaims:
    """Of one run."""

    def __init__(self, store: StoreReader, run_id: str) -> None:
        self._store = store
        self._regraded: dict[str, Expect | None] = {}
        for task, regraded in queries.latest_regrades(store, run_id, "browser").items():
            applied = json.loads(store.read(regraded.task))
            # Reading a store runs no code of the user's, so what their graders would say is unknown.
            expect = None if applied.get("graders") else applied.get("expect")
            self._regraded[task] = Expect.model_validate(expect) if expect else None

    def of(self, view: AttemptView) -> Iterator[StoredClaim]:
        """Each page once, in the order of the claims."""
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
        if expect is None or any(condition.selector not in final.matches for condition in expect.css):
            return None
        return _passed(grader.grade(expect, final))


def _passed(checks: list[ev.Check]) -> bool | None:
    return all(check.passed for check in checks) if checks else None
