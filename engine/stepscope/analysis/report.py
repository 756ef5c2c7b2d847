"""The numbers of one or more runs. `report --format json` is exactly these records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import median

from stepscope.analysis import stats
from stepscope.analysis.entries import Entry, counts, entries, mean
from stepscope.data import Data
from stepscope.fold import Summary, total
from stepscope.outcomes import LIMITS, Outcome, Reason
from stepscope.store.reader import Run, Store


class Tally(Data):
    planned: int
    attempts: int
    passed: int
    failed: int
    invalid: int
    ungraded: int
    false_done: int
    pass_rate: float | None
    pass_interval: tuple[float, float] | None
    strict_pass_rate: float | None


class Claims(Data):
    """For coding: what came of claiming done. Counts are among the passed and failed attempts."""

    right_at_first_claim: int
    right_at_end: int
    ended_on_limit: int
    used_skill: int
    pass_verdicts: int
    wrong_pass_verdicts: int
    cost_ratio_to_plain: float | None


class Row(Tally):
    run: str
    name: str
    model: str
    setup: str
    kind: str
    scripted: bool
    protocol: str | None
    text_helper: str | None
    cost_usd: float | None
    known_cost_usd: float
    unknown_costs: int
    cost_sources: list[str]
    cost_per_pass: float | None
    input_tokens: int | None
    output_tokens: int | None
    mean_cost_usd: float | None
    mean_steps: float | None
    mean_seconds: float | None
    median_seconds: float | None
    failed_by_reason: dict[str, int]
    invalid_by_reason: dict[str, int]
    groups: dict[str, Tally]
    claims: Claims | None


class Pair(Data):
    a: str
    b: str
    kind: str
    tasks: int
    a_only: int
    b_only: int
    test: str
    p: float
    p_holm: float = 1


class Report(Data):
    runs: list[Run]
    rows: list[Row]
    pairs: list[Pair]
    warnings: list[str]


def report(store: Store, runs: Sequence[Run]) -> Report:
    found = entries(store, runs)
    compared = [(a, b, pair) for a, b in combinations(found, 2) if a.kind == b.kind and (pair := _pair(a, b))]
    adjusted = stats.holm([pair.p for _, _, pair in compared])
    return Report(
        runs=list(runs),
        rows=[_row(entry, found) for entry in found],
        pairs=[
            pair.model_copy(update={"p_holm": p}) for (_, _, pair), p in zip(compared, adjusted, strict=True)
        ],
        warnings=[*_weak_helpers(found), *(warning for a, b, _ in compared for warning in _unlike(a, b))],
    )


def _tally(planned: int, attempts: Sequence[Summary]) -> Tally:
    counted = [attempt for attempt in attempts if counts(attempt)]
    passed = sum(attempt.outcome is Outcome.PASSED for attempt in counted)
    ungraded = sum(attempt.outcome is None and attempt.reason is not None for attempt in attempts)
    return Tally(
        planned=planned,
        attempts=len(attempts),
        passed=passed,
        failed=len(counted) - passed,
        invalid=sum(attempt.outcome is Outcome.INVALID for attempt in attempts),
        ungraded=ungraded,
        false_done=sum(attempt.reason is Reason.FALSE_DONE for attempt in counted),
        pass_rate=stats.ratio(passed, len(counted)),
        pass_interval=stats.wilson(passed, len(counted)),
        strict_pass_rate=None if ungraded == planned else stats.ratio(passed, planned),
    )


def _row(entry: Entry, others: Sequence[Entry]) -> Row:
    attempts, counted = entry.attempts, entry.counted
    tally, cost = _tally(len(entry.planned), attempts), total(attempt.cost_usd for attempt in attempts)
    groups = Counter(planned.group for planned in entry.planned if planned.group)
    sources = {source for attempt in attempts for source in attempt.cost_sources.split("; ") if source}
    return Row(
        **dict(tally),
        run=entry.run,
        name=entry.name,
        model=entry.model,
        setup=entry.setup,
        kind=entry.kind,
        scripted=entry.scripted,
        protocol=entry.protocol,
        text_helper=entry.text_helper,
        cost_usd=cost,
        known_cost_usd=sum(attempt.known_cost_usd for attempt in attempts),
        unknown_costs=sum(attempt.unknown_costs for attempt in attempts),
        cost_sources=sorted(sources),
        cost_per_pass=stats.ratio(cost, tally.passed),
        input_tokens=total(attempt.input_tokens for attempt in attempts),
        output_tokens=total(attempt.output_tokens for attempt in attempts),
        mean_cost_usd=mean([attempt.cost_usd for attempt in counted]),
        mean_steps=mean([attempt.steps for attempt in counted]),
        mean_seconds=mean([attempt.seconds for attempt in counted]),
        median_seconds=median(attempt.seconds for attempt in counted) if counted else None,
        failed_by_reason=_reasons(counted, Outcome.FAILED),
        invalid_by_reason=_reasons(attempts, Outcome.INVALID),
        groups={
            group: _tally(planned, [attempt for attempt in attempts if attempt.task_group == group])
            for group, planned in groups.items()
        },
        claims=_claims(entry, others) if entry.kind == "coding" else None,
    )


def _reasons(attempts: Sequence[Summary], outcome: Outcome) -> dict[str, int]:
    return dict(
        Counter(str(attempt.reason) for attempt in attempts if attempt.outcome is outcome).most_common()
    )


def _claims(entry: Entry, others: Sequence[Entry]) -> Claims:
    counted = entry.counted
    said_pass = [attempt for attempt in counted if attempt.opinion == "PASS"]
    plains = [
        other
        for other in others
        if (other.model, other.kind, other.setup) == (entry.model, entry.kind, "plain")
    ]
    plain = min(plains, key=lambda other: other.run != entry.run, default=None)
    return Claims(
        right_at_first_claim=sum(bool(attempt.first_claim_passed) for attempt in counted),
        right_at_end=sum(attempt.outcome is Outcome.PASSED for attempt in counted),
        ended_on_limit=sum(attempt.reason in LIMITS for attempt in counted),
        used_skill=sum(attempt.used_skill for attempt in counted),
        pass_verdicts=len(said_pass),
        wrong_pass_verdicts=sum(attempt.outcome is Outcome.FAILED for attempt in said_pass),
        cost_ratio_to_plain=_cost_ratio(entry, plain) if plain else None,
    )


def _cost_ratio(entry: Entry, plain: Entry) -> float | None:
    """On shared tasks only, or a setup that finished just the easy ones would look cheap."""
    ours, theirs = (side.per_task(lambda attempt: attempt.cost_usd) for side in (entry, plain))
    shared = [task for task in ours if task in theirs]
    return stats.ratio(total(ours[task] for task in shared), total(theirs[task] for task in shared))


def _pair(a: Entry, b: Entry) -> Pair | None:
    ours, theirs = (side.per_task(lambda attempt: attempt.outcome is Outcome.PASSED) for side in (a, b))
    differences = [(ours[task] or 0) - (theirs[task] or 0) for task in ours if task in theirs]
    if not differences:
        return None
    a_only, b_only = sum(lead > 0 for lead in differences), sum(lead < 0 for lead in differences)
    # Repeats of one task are not independent, so they are averaged first.
    if any(planned.repeat > 1 for planned in a.planned + b.planned):
        test, p = "permutation", stats.paired_permutation(differences)
    else:
        test, p = "mcnemar", stats.mcnemar(a_only, b_only)
    return Pair(
        a=a.name, b=b.name, kind=a.kind, tasks=len(differences), a_only=a_only, b_only=b_only, test=test, p=p
    )


def _weak_helpers(found: Sequence[Entry]) -> Iterator[str]:
    for entry in found:
        if entry.hosted and entry.helper_identity and entry.helper_identity[0] == "local":
            yield f"{entry.name} types with the weak local helper, which can cost it tasks; set text_helper"


def _unlike(a: Entry, b: Entry) -> Iterator[str]:
    if a.protocol != b.protocol:
        yield f"{a.name} and {b.name} differ in protocol: {a.protocol} and {b.protocol}"
    if a.helper_identity != b.helper_identity:
        yield f"{a.name} and {b.name} differ in text helper: {a.text_helper} and {b.text_helper}"
