"""This module defines the errors whose message is meant for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from stepscope.log.outcomes import Reason


class BadInput(Exception):
    """Something that the user gave or must supply is wrong. The exit status is 2."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        self.with_flags: str | None = None
        """The message for the command line, once the Python API has put keywords in place of its flags."""


class NothingToRun(BadInput):
    """The earlier run has no task of the kind that was asked for again."""


class Fault(Exception):
    """Something broke while working. The exit status is 1; inside an attempt it is a `harness_error`."""


class BadTask(BadInput, Fault):
    """A task has a mistake that shows only when it is played, such as a selector that is not CSS."""


class StopAttempt(Exception):
    """Ends the current attempt, from any depth."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(detail or reason.value)
        self.reason = reason
        self.detail = detail


class StoppedAtClaim(StopAttempt):
    """The agent is stopped for a flag on its claim of done. That claim is its last, and may prove false."""


class ModelDown(StopAttempt):
    """A model cannot answer again in this run (bad key, empty account), so it is not asked again."""

    def __init__(self, model: str, detail: str, reason: Reason = Reason.UNAVAILABLE) -> None:
        super().__init__(reason, detail)
        self.model = model


@contextmanager
def error_context(where: str, joint: str = ": ") -> Iterator[None]:
    """Put `where` in front of the message of a `BadInput` raised in the block."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{where}{joint}{error}") from error
