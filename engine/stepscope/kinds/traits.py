"""This module defines what the rest of stepscope may know of a task kind, without importing its code."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Traits:
    """`Traits` holds the facts about a task kind that reports, exports and the monitor ask for.

    The defaults are those of a kind from outside the project, whether or not it is installed.
    """

    step_noun: str = "step"
    report_noun: str = "step"
    """What a report calls the steps whose median it gives."""
    graded: bool = True
    """If False, no attempt has an outcome, and reports give the effort of them all."""
    scored: bool = False
    """An attempt's score says more about it than its number of steps."""
    itemized: bool = False
    """Steps are independent items with known answers.

    Several are under way at once, a resumed attempt reuses those that are paid for, and reports compare
    contestants by item and not by task.
    """
    has_pages: bool = False
    """Steps observe a web page, so there are screenshots, a text helper, done checks and takeovers."""
    changes_code: bool = False
    """The work is a diff, which a verifier can check afterwards."""

    holdable: bool = True
    steered_by: Literal["choice", "message"] | None = None
    """What a person may give a held attempt, or a fork."""
    forkable: bool = False
    escalates: bool = True
    """A decision that the contestant is unsure of may be handed to a second model."""
    rebuilds_questions: bool = False
    """`Kind.rebuild_questions` and `Kind.training_examples` work, for second opinions and exports."""

    needs: frozenset[Literal["chromium", "git", "sandbox"]] = frozenset()
    """What `doctor` checks for it."""
    prepares_each_task: bool = True
    """False if `Kind.prepare` does the same for every task, so that a worker calls it once."""
