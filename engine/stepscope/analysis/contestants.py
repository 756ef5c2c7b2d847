"""Sorts stored attempts by contestant."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from stepscope.data import Json
from stepscope.log.events import Event, Planned
from stepscope.log.fold import AttemptSummary, AttemptView, total
from stepscope.log.outcomes import Outcome, Reason
from stepscope.plugins import installed, load
from stepscope.runs.plan import attempt_key
from stepscope.store.reader import StoredRun, StoreReader


@dataclass
class ContestantAttempts:
    """One contestant on one kind of task in one run."""

    run: str
    model: str
    setup: str
    kind: str
    name: str
    scripted: bool
    api: str | None = None
    protocol: str | None = None
    text_helper: str | None = None
    helper_identity: tuple[str, str | None] | None = None
    """The helper's api and model, which compare across suites where names do not."""
    hosted: bool = False
    planned: list[Planned] = field(default_factory=list)
    attempts: list[AttemptSummary] = field(default_factory=list)
    """As they are stored."""
    before_takeover: dict[str, AttemptSummary] = field(default_factory=dict)
    """By id: an attempt as it stood when the contestant had failed, and a teacher was to go on."""

    @property
    def own(self) -> list[AttemptSummary]:
        """The attempts as the contestant's own results, with no credit for what a teacher did."""
        return [self.before_takeover.get(attempt.id, attempt) for attempt in self.attempts]

    @property
    def results(self) -> list[AttemptSummary]:
        """One for each planned attempt that has a result: one that counts, or else an invalid last one."""
        latest = {attempt_key(attempt): attempt for attempt in self.own}
        latest |= {attempt_key(attempt): attempt for attempt in self.own if counts(attempt)}
        return [each for each in latest.values() if counts(each) or each.outcome is Outcome.INVALID]

    @property
    def pass_rates(self) -> dict[str, float]:
        return pass_rates(self.own)

    @property
    def counted(self) -> list[AttemptSummary]:
        """A classify attempt comes with the cost and time of the stopped ones whose answers it repeats."""
        counted = [attempt for attempt in self.own if counts(attempt)]
        if self.kind != "classify":
            return counted
        parts = defaultdict(list)
        for attempt in self.attempts:
            parts[attempt_key(attempt)].append(attempt)
        return [
            replace(
                attempt,
                cost_usd=total(part.cost_usd for part in parts[attempt_key(attempt)]),
                seconds=total(part.seconds for part in parts[attempt_key(attempt)]),
            )
            for attempt in counted
        ]

    @property
    def repeated(self) -> bool:
        return any(planned.repeat > 1 for planned in self.planned)


def per_task(
    attempts: Sequence[AttemptSummary], value: Callable[[AttemptSummary], float | None]
) -> dict[str, float | None]:
    """The mean over each task's counted attempts; unknown if any part is."""
    values = defaultdict(list)
    for attempt in filter(counts, attempts):
        values[attempt.task].append(value(attempt))
    return {task: mean(parts) for task, parts in values.items()}


def pass_rates(attempts: Sequence[AttemptSummary]) -> dict[str, float]:
    """By task. Repeats of one task are not independent, so they are averaged first."""
    rates = per_task(attempts, lambda attempt: attempt.outcome is Outcome.PASSED)
    return {task: rate or 0 for task, rate in rates.items()}


def counts(attempt: AttemptSummary) -> bool:
    """Whether it is in the pass rate."""
    return attempt.outcome in (Outcome.PASSED, Outcome.FAILED) and not attempt.assisted


def mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known and len(known) == len(values) else None


def median(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known and len(known) == len(values) else None


def entries(store: StoreReader, runs: Sequence[StoredRun]) -> list[ContestantAttempts]:
    found = [entry for run in runs for entry in _of_run(store, run)]
    # The same name in two runs may be two different things, such as a model before and after training.
    uses = Counter((entry.name, entry.kind) for entry in found)
    for entry in found:
        if uses[entry.name, entry.kind] > 1:
            entry.name += f"@{entry.run}"
    return found


def tasks_with(store: StoreReader, run: StoredRun, outcome: Outcome) -> set[str]:
    """The tasks on which some contestant's result is `outcome`, as the report counts it."""
    results = (attempt for entry in _of_run(store, run) for attempt in entry.results)
    return {attempt.task for attempt in results if attempt.outcome is outcome}


def latest_event(store: StoreReader, attempt: AttemptSummary, only: type[Event]) -> Event | None:
    """Folding a classify attempt would mean reading five events for each item."""
    sql = (
        "SELECT data FROM events INDEXED BY events_by_attempt"
        " WHERE attempt_id = ? AND run_id = ? AND type = ? ORDER BY seq DESC LIMIT 1"
    )
    rows = store.db.execute(sql, [attempt.id, attempt.run_id, only.type]).fetchall()
    return only.model_validate_json(rows[0][0]) if rows else None


def _of_run(store: StoreReader, run: StoredRun) -> list[ContestantAttempts]:
    suite = store.suite(run.id)
    models = suite.get("models", {})
    found: dict[tuple[str, str, str], ContestantAttempts] = {}
    for planned in store.plan(run.id):
        key = planned.model, planned.setup, planned.kind
        if key not in found:
            name = planned.model if planned.setup == "plain" else f"{planned.model}+{planned.setup}"
            entry = found[key] = ContestantAttempts(run.id, *key, name, planned.scripted)
            entry.api = models.get(planned.model, {}).get("api")
            if planned.kind == "browser" and (helper := models.get(planned.model, {}).get("text_helper")):
                entry.protocol, entry.text_helper = suite["protocol"], helper
                entry.helper_identity = models[helper]["api"], models[helper].get("model")
                entry.hosted = models[planned.model]["api"] not in ("local", "script")
        found[key].planned.append(planned)
    attempts = store.attempts(run.id)
    latest = {attempt_key(attempt): attempt for attempt in attempts}
    for attempt in attempts:
        if attempt.ended_at is None and not run.live:  # as `resume` will record it
            attempt.outcome, attempt.reason = Outcome.INVALID, Reason.INTERRUPTED
        if attempt.pending_calls:
            attempt.input_tokens = attempt.output_tokens = None
        entry = found[attempt.model, attempt.setup, attempt.kind]
        entry.attempts.append(attempt)
        # If the teacher was cut off and the attempt was made again, only the later one counts.
        taken_over = attempt.teacher and latest[attempt_key(attempt)] is attempt
        if taken_over and (failed := _before_takeover(store.view(attempt.id))):
            entry.before_takeover[attempt.id] = failed
    return list(found.values())


def _before_takeover(view: AttemptView) -> AttemptSummary | None:
    """None where the failure was not the contestant's alone: after a fork, or a person's choice."""
    if view.summary.forked_from:
        return None
    for step in view.steps:
        if step.overridden or any(told.by == "person" for told in step.told):
            return None
        if step.took_over:
            own = view.steps[: step.n]
            calls = [call for earlier in own for call in earlier.calls]
            return replace(
                view.summary,
                outcome=Outcome.FAILED,
                reason=step.took_over.reason,
                score=None,
                assisted=False,
                steps=sum(earlier.counts for earlier in own),
                actions=step.actions,
                seconds=step.took_over.clock,
                cost_usd=total(call.cost_usd for call in calls),
            )
    return None


def is_scripted(suite: Json, model: str) -> bool:
    api = suite["models"][model]["api"]
    return api in installed("apis") and bool(load("apis", api).scripted)
