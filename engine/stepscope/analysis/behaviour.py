"""This module counts what contestants did differently: their flags, labels and missed requirements."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from stepscope.analysis.contestants import ContestantAttempts, counts
from stepscope.analysis.records import Behaviour, BehaviourCount
from stepscope.kinds.registry import traits_of
from stepscope.log.flags.names import Flag
from stepscope.log.outcomes import Outcome
from stepscope.masking.passwords import Passwords
from stepscope.store import labels, queries
from stepscope.store.reader import StoreReader

MAX_MISSED, _EXAMPLES = 5, 3

# A behaviour is known by its source, its name, and for a label who gave it.
_Key = tuple[Literal["flag", "label", "missed"], str, str | None]


def behaviours(store: StoreReader, entries: Sequence[ContestantAttempts]) -> Iterator[Behaviour]:
    """Yield those of each task kind, with the largest difference between contestants first."""
    shown, answered = defaultdict[_Key, set[str]](set), defaultdict[_Key, set[str]](set)
    for run_id in dict.fromkeys(entry.run for entry in entries):
        for given in labels.of_run(store, run_id).values():
            for label in given:
                shown["label", label.label, label.by].add(label.attempt_id)
        for answer in labels.answers(store, run_id):
            answered["label", answer.label, answer.by].add(answer.attempt_id)
    for flag in Flag:
        shown["flag", flag.value, None] = {
            attempt_id for entry in entries for attempt_id, flags in entry.flags.items() if flag in flags
        }
    for kind in dict.fromkeys(entry.kind for entry in entries):
        rivals = [entry for entry in entries if entry.kind == kind]
        measured = {entry.name: _measured(entry) for entry in rivals}
        found = [_counted(kind, key, ids, measured, answered.get(key)) for key, ids in shown.items() if ids]
        found += _missed(store, rivals, measured)
        yield from sorted((each for each in found if _total(each)), key=lambda each: -each.difference)


def _measured(entry: ContestantAttempts) -> dict[str, None]:
    """Return the ids of the attempts in the pass rate, or of all where none is graded, as in an import."""
    graded = dict.fromkeys(attempt.id for attempt in entry.own if counts(attempt))
    return graded or dict.fromkeys(each.id for each in entry.own if each.outcome is not Outcome.INVALID)


def _missed(
    store: StoreReader, rivals: Sequence[ContestantAttempts], measured: dict[str, dict[str, None]]
) -> Iterator[Behaviour]:
    if traits_of(kind := rivals[0].kind).itemized:
        return
    missed = defaultdict(set)
    for entry in rivals:
        for attempt in entry.own:
            if attempt.outcome is Outcome.FAILED and counts(attempt) and not attempt.teacher:
                for check in queries.final_checks(store, attempt):
                    if not check.passed:
                        missed[check.text].add(attempt.id)
    # Every task may have requirements of its own, so only the most missed are worth counting by contestant.
    common = sorted(missed, key=lambda text: -len(missed[text]))[: 10 * MAX_MISSED]
    found = [_counted(kind, ("missed", text, None), missed[text], measured, None) for text in common]
    for each in sorted(found, key=lambda each: -each.difference)[:MAX_MISSED]:
        passwords = Passwords(store.passwords(store.view(min(missed[each.name]))))
        yield each.model_copy(update={"name": passwords.masked(each.name)})


def _counted(
    kind: str, key: _Key, ids: set[str], measured: dict[str, dict[str, None]], answered: set[str] | None
) -> Behaviour:
    """An attempt that a model was not asked about is unknown, and does not count as a no."""
    by_contestant = {}
    for name, attempts in measured.items():
        known = attempts if answered is None else [each for each in attempts if each in answered]
        having = [each for each in known if each in ids]
        by_contestant[name] = BehaviourCount(attempts=len(having), of=len(known), examples=having[:_EXAMPLES])
    shares = [each.attempts / each.of for each in by_contestant.values() if each.of] or [0]
    source, name, by = key
    spread = round(max(shares) - min(shares), 12)
    return Behaviour(kind=kind, source=source, name=name, by=by, counts=by_contestant, difference=spread)


def _total(behaviour: Behaviour) -> int:
    return sum(each.attempts for each in behaviour.counts.values())
