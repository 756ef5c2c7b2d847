"""Adds up a second model's opinions."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from stepscope.analysis.second_opinion.opinion import Opinion, Trouble
from stepscope.analysis.second_opinion.records import Against, Agreement, Disagreement, Load, Problem
from stepscope.kinds.stored_question import StoredQuestion
from stepscope.log import events as ev

_SHARES = {
    "operation_agreement": ("same_operation", "read"),
    "target_agreement": ("same_target", "targets"),
    "agreement": ("same", "read"),
}


class OpinionTally:
    """`OpinionTally` adds up the opinions of one pass over the decisions."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self.busy_seconds = 0.0
        self.known_cost_usd, self.unknown_costs = 0.0, 0
        self.differences: list[Disagreement] = []
        self._counts: dict[tuple[str, bool, str], Counter[str]] = defaultdict(Counter)
        self._examples: dict[Trouble, str] = {}
        self._seconds: list[float] = []

    def add(self, stored: StoredQuestion, opinion: Opinion) -> None:
        attempt, first, second = stored.attempt, stored.answer, opinion.decided
        assert first
        counts = self._counts[
            first.model or attempt.model, attempt.scripted and not first.model, attempt.kind
        ]
        counts.update(["asked", opinion.trouble or "read"])
        self.known_cost_usd += opinion.known_cost_usd
        self.unknown_costs += opinion.unknown_costs
        if opinion.trouble:
            self._examples.setdefault(opinion.trouble, f"{attempt.id} step {stored.step.n}: {opinion.detail}")
        if (expected := stored.step.expected) is not None:
            right = second is not None and second.operation == expected
            counts.update(items=1, right=right, stored_right=first.operation == expected)
        if second is None:
            return
        self._seconds += [] if opinion.seconds is None else [opinion.seconds]
        alike, same = first.operation == second.operation, _choice(first) == _choice(second)
        aimed = alike and first.target_key is not None
        counts.update(same_operation=alike, same=same, targets=aimed, same_target=aimed and same)
        if not same:
            self.differences.append(
                Disagreement(
                    attempt=attempt.id, step=stored.step.n, stored=_choice(first), second=_choice(second)
                )
            )

    @property
    def agreement(self) -> Agreement:
        return _agreement(sum(self._counts.values(), Counter()))

    @property
    def against(self) -> list[Against]:
        return [
            Against(**dict(_agreement(counts)), stored_model=model, scripted=scripted, kind=kind)
            for (model, scripted, kind), counts in sorted(self._counts.items())
        ]

    @property
    def problems(self) -> list[Problem]:
        agreement = self.agreement
        return [
            Problem(trouble=trouble, count=getattr(agreement, trouble), example=example)
            for trouble, example in self._examples.items()
        ]

    def load(self, usd_per_hour: float | None) -> Load:
        agreement = self.agreement
        rate = agreement.read / self.busy_seconds if agreement.read and self.busy_seconds else None
        return Load(
            jobs=self.jobs,
            asked=agreement.asked,
            read=agreement.read,
            seconds=self.busy_seconds,
            decisions_per_second=rate,
            median_seconds=statistics.median(self._seconds) if self._seconds else None,
            p95_seconds=_p95(self._seconds),
            self_hosted_usd_per_1000=usd_per_hour / 3.6 / rate if rate and usd_per_hour is not None else None,
        )


def _choice(decided: ev.Decided) -> str:
    return " ".join(filter(None, [decided.operation, decided.target_key]))


def _agreement(counts: Counter[str]) -> Agreement:
    shares = {name: counts[part] / counts[of] if counts[of] else None for name, (part, of) in _SHARES.items()}
    return Agreement.model_validate({name: int(counts[name]) for name in Agreement.model_fields} | shares)


def _p95(values: Sequence[float]) -> float | None:
    return sorted(values)[math.ceil(0.95 * len(values)) - 1] if values else None
