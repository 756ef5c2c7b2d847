"""The signs and words for each state, so that none rests on colour alone."""

import time

from rich.text import Text

from stepscope import events as ev
from stepscope.fold import Step, Summary
from stepscope.outcomes import Outcome, RunStatus
from stepscope.store.reader import Run
from stepscope_tui import text

OUTCOME_INKS = {Outcome.PASSED: "good", Outcome.FAILED: "bad", Outcome.INVALID: "warn", None: "muted"}
VERDICTS = {"allow": ("✓", "good"), "block": ("!", "warn"), "error": ("✗", "bad")}

_STATUSES = {
    RunStatus.RUNNING: ("●", "LIVE", "accent"),
    RunStatus.FINISHED: ("■", "FINISHED", "good"),
    RunStatus.INTERRUPTED: ("⊘", "INTERRUPTED", "warn"),
    RunStatus.COST_LIMIT: ("$", "COST LIMIT", "warn"),
    RunStatus.FAILED: ("✗", "FAILED", "bad"),
}
_SPINNER = "◐◓◑◒"


def status(run: Run) -> tuple[str, str]:
    """The words and the ink."""
    sign, word, ink = _STATUSES[run.status]
    return f"{sign} {word}", ink


def attempt_mark(attempt: Summary, running: bool) -> Text:
    if running:
        return Text(_SPINNER[int(time.monotonic() * 5) % len(_SPINNER)], "accent.bold")
    outcome = attempt.outcome if attempt.ended_at is not None else Outcome.INVALID
    return Text(text.MARKS[outcome], f"{OUTCOME_INKS[outcome]}.bold")


def reason(attempt: Summary) -> str:
    """Of an attempt that is not running. One that never ended lost its engine."""
    return attempt.reason.replace("_", " ") if attempt.reason else "interrupted"


def verdict(judged: ev.Judged) -> Text:
    sign, ink = VERDICTS[judged.verdict]
    words = f"{sign} {judged.verdict}" + (f" ({judged.opinion})" if judged.opinion else "")
    return Text.assemble((text.one_line(judged.hook, 24), "text.bold"), " ", (words, f"{ink}.bold"))


def trouble(step: Step) -> tuple[str, str] | None:
    """The sign and ink of the worst thing that happened in a step."""
    verdicts = {judged.verdict for judged in step.verdicts}
    if "error" in verdicts or any(call.error for call in step.calls):
        return VERDICTS["error"]
    if "block" in verdicts:
        return VERDICTS["block"]
    if step.acted and step.acted.result != "done":
        return "~", "warn"
    return None
