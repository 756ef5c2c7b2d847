"""Sorts stored attempts by contestant."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from stepscope.events import Planned
from stepscope.fold import Summary
from stepscope.outcomes import Outcome, Reason
from stepscope.store.reader import Run, Store


@dataclass
class Entry:
    """One contestant on one kind of task in one run."""

    run: str
    model: str
    setup: str
    kind: str
    name: str
    scripted: bool
    protocol: str | None = None
    text_helper: str | None = None
    helper_identity: tuple[str, str | None] | None = None
    """The helper's api and model, which compare across suites where names do not."""
    hosted: bool = False
    planned: list[Planned] = field(default_factory=list)
    attempts: list[Summary] = field(default_factory=list)

    @property
    def counted(self) -> list[Summary]:
        return [attempt for attempt in self.attempts if counts(attempt)]

    @property
    def repeated(self) -> bool:
        return any(planned.repeat > 1 for planned in self.planned)


def per_task(
    attempts: Sequence[Summary], value: Callable[[Summary], float | None]
) -> dict[str, float | None]:
    """The mean over each task's counted attempts; unknown if any part is."""
    values = defaultdict(list)
    for attempt in filter(counts, attempts):
        values[attempt.task].append(value(attempt))
    return {task: mean(parts) for task, parts in values.items()}


def counts(attempt: Summary) -> bool:
    """Whether it is in the pass rate."""
    return attempt.outcome in (Outcome.PASSED, Outcome.FAILED) and not attempt.assisted


def mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known and len(known) == len(values) else None


def entries(store: Store, runs: Sequence[Run]) -> list[Entry]:
    found = [entry for run in runs for entry in _of_run(store, run)]
    # The same name in two runs may be two different things, such as a model before and after training.
    uses = Counter((entry.name, entry.kind) for entry in found)
    for entry in found:
        if uses[entry.name, entry.kind] > 1:
            entry.name += f"@{entry.run}"
    return found


def _of_run(store: Store, run: Run) -> list[Entry]:
    suite = store.suite(run.id)
    models = suite.get("models", {})
    found: dict[tuple[str, str, str], Entry] = {}
    for planned in store.plan(run.id):
        key = planned.model, planned.setup, planned.kind
        if key not in found:
            name = planned.model if planned.setup == "plain" else f"{planned.model}+{planned.setup}"
            entry = found[key] = Entry(run.id, *key, name, planned.scripted)
            if planned.kind == "browser" and (helper := models.get(planned.model, {}).get("text_helper")):
                entry.protocol, entry.text_helper = suite["protocol"], helper
                entry.helper_identity = models[helper]["api"], models[helper].get("model")
                entry.hosted = models[planned.model]["api"] not in ("local", "script")
        found[key].planned.append(planned)
    for attempt in store.attempts(run.id):
        if attempt.ended_at is None and not run.live:  # as `resume` will record it
            attempt.outcome, attempt.reason = Outcome.INVALID, Reason.INTERRUPTED
        found[attempt.model, attempt.setup, attempt.kind].attempts.append(attempt)
    return list(found.values())
