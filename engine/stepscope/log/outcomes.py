"""This module defines the ways in which an attempt or a run can end."""

from enum import StrEnum


class Outcome(StrEnum):
    """An outcome is an attempt's grade. An invalid attempt says nothing about the model."""

    PASSED = "passed"
    FAILED = "failed"
    INVALID = "invalid"


class Reason(StrEnum):
    """A reason says why an attempt ended."""

    DONE = "done"

    FALSE_DONE = "false_done"
    WRONG = "wrong"
    BLOCKED = "blocked"
    STUCK = "stuck"
    FLAGGED = "flagged"
    ACTION_LIMIT = "action_limit"
    DECISION_LIMIT = "decision_limit"
    TURN_LIMIT = "turn_limit"
    TIME_LIMIT = "time_limit"
    COST_LIMIT = "cost_limit"
    CONTEXT_FULL = "context_full"
    REQUEST_REFUSED = "request_refused"
    API_ERROR = "api_error"

    TRUNCATED = "truncated"
    CONTEXT_DROPPED = "context_dropped"
    COST_UNKNOWN = "cost_unknown"
    UNAVAILABLE = "unavailable"
    HELPER_ERROR = "helper_error"
    HARNESS_ERROR = "harness_error"
    INTERRUPTED = "interrupted"
    CANCELLED = "cancelled"


LIMITS = frozenset(
    {
        Reason.ACTION_LIMIT,
        Reason.DECISION_LIMIT,
        Reason.TURN_LIMIT,
        Reason.TIME_LIMIT,
        Reason.COST_LIMIT,
        Reason.CONTEXT_FULL,
    }
)

# `resume` runs these again, since the trouble may have passed or the user may have put it right.
RETRIED = frozenset(
    {
        Reason.INTERRUPTED,
        Reason.UNAVAILABLE,
        Reason.HARNESS_ERROR,
        Reason.TRUNCATED,
        Reason.CONTEXT_DROPPED,
        Reason.COST_UNKNOWN,
    }
)

# These are not the model's doing, so they are left out of its pass rate.
INVALID = RETRIED | {Reason.HELPER_ERROR, Reason.CANCELLED}


class RunStatus(StrEnum):
    """`RunStatus` says whether a run is under way, or else why it ended."""

    RUNNING = "running"
    FINISHED = "finished"
    INTERRUPTED = "interrupted"
    COST_LIMIT = "cost_limit"
    FAILED = "failed"
