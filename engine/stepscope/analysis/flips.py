"""This module finds the tasks whose result differs between two runs."""

from collections.abc import Iterator, Sequence

from stepscope.analysis.contestants import ContestantAttempts
from stepscope.analysis.records import Flip
from stepscope.analysis.task_identity import TaskIdentity


def flips(
    first: str, second: str, entries: Sequence[ContestantAttempts], identity: TaskIdentity
) -> Iterator[Flip]:
    """Compare each contestant with itself, or the two runs' only contestants with each other."""
    for kind in dict.fromkeys(entry.kind for entry in entries):
        ours, theirs = ([it for it in entries if (it.run, it.kind) == (run, kind)] for run in (first, second))
        for a, b in ((a, b) for a in ours for b in theirs):
            if (a.model, a.setup) == (b.model, b.setup) or len(ours) == len(theirs) == 1:
                left, right = a.pass_rates, b.pass_rates
                differing = [task for task in left if task in right and left[task] != right[task]]
                for task in identity.same(a, b, differing):
                    yield Flip(task=task, a=a.name, b=b.name, a_pass_rate=left[task], b_pass_rate=right[task])
