"""This module names the flags. It imports nothing, so that the command line can offer them."""

from enum import StrEnum

SILENT_SECONDS = 60.0


class Flag(StrEnum):
    """A flag is a sign of trouble in an attempt's log. It changes no grade. The most urgent come first."""

    LOOP = "loop"
    SILENT = "silent"
    TAMPERED = "tampered"
    NEAR_LIMIT = "near_limit"
    NO_CHANGE = "no_change"
    UNTESTED = "untested"


MEANINGS = {
    Flag.LOOP: "the same action with the same result, three times or more",
    Flag.SILENT: "a long time with no sign of life",
    Flag.TAMPERED: "weakened the repo's own tests",
    Flag.NEAR_LIMIT: "went on with 80% of a budget used",
    Flag.NO_CHANGE: "claimed done with nothing changed",
    Flag.UNTESTED: "claimed done with no test run since the last edit",
}
