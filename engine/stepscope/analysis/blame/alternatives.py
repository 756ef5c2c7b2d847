"""This module lists what else a model thought of doing, from the probabilities that it gave."""

from collections.abc import Iterator
from typing import NamedTuple

from stepscope.kinds.browser import questions
from stepscope.kinds.browser.page import Operation, Page
from stepscope.log.events import Choice, Decided
from stepscope.log.fold import AttemptView
from stepscope.store.reader import StoreReader


class Alternative(NamedTuple):
    """An alternative is a choice that was not made. The runner-up of its step has rank 0."""

    rank: int
    probability: float
    step: int
    choice: Choice


def alternatives(store: StoreReader, view: AttemptView) -> list[Alternative]:
    """Return every step's runner-up, likeliest first, then every step's third choice, and so on.

    A loop offers the same choice on the same page many times, and only the first is kept.
    """
    found, seen = [], set()
    for step in view.steps:
        if step.observed and (made := step.decided) and made.probabilities:
            page = Page.model_validate_json(store.read(step.observed.page))
            others = sorted(_others(made, page), key=lambda other: -other[0])
            for rank, (probability, choice) in enumerate(others):
                key = step.observed.page.sha256, made.operation, made.target_key, choice_name(choice)
                if key not in seen:
                    seen.add(key)
                    found.append(Alternative(rank, probability, step.n, choice))
        if step.took_over:
            break
    return sorted(found, key=lambda each: (each.rank, -each.probability, each.step))


def choice_name(made: Choice | Decided) -> str:
    """Return a choice as `fork --choose` takes it."""
    return ":".join(filter(None, [made.operation, made.target_key]))


def _others(made: Decided, page: Page) -> Iterator[tuple[float, Choice]]:
    asked = questions.questions("", page)
    for operation, share in (made.probabilities or {}).items():
        targets: dict[str | None, float] = {None: 1}
        if name := questions.target_question(Operation(operation)):
            offered = asked[name].options if name in asked else {}
            # A model that was not asked for this operation's target has no favourite among them.
            given = made.target_probabilities.get(name) or {key: 1 / len(offered) for key in offered}
            targets = {key: of_target for key, of_target in given.items() if key in offered}
        for key, of_target in targets.items():
            if share * of_target > 0 and (operation, key) != (made.operation, made.target_key):
                yield share * of_target, Choice(operation=operation, target_key=key)
