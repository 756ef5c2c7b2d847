"""This module picks the steps that are worth jumping to, and gives each a sign and a style."""

from stepscope.log.fold import StepState

Sign = tuple[str, str]

VERDICTS = {"allow": ("✓", "good"), "block": ("!", "warn"), "error": ("✗", "bad")}
ESCALATED, TAUGHT = "↑", "»"
CLOSE = 0.2
"""A choice is a close call if it leads its best rival by less."""


def unanswered(step: StepState) -> bool:
    """Say whether the step's last try failed. A failure that a retry made good is no error of the step."""
    return bool(step.calls and step.calls[-1].error and not step.arriving)


def trouble(step: StepState) -> Sign | None:
    """Return the sign of the worst thing that happened in a step."""
    verdicts = {judged.verdict for judged in step.verdicts}
    # On an item the cross means a wrong label.
    if "error" in verdicts or (step.expected is None and unanswered(step)):
        return VERDICTS["error"]
    if "block" in verdicts:
        return VERDICTS["block"]
    if step.acted and step.acted.result != "done":
        return "~", "warn"
    return ("✗", "bad") if step.is_right is False else None


def close_call(step: StepState) -> bool:
    decided = step.overridden or step.decided
    for shares in (decided.probabilities or {}, decided.targets) if decided else ():
        best = sorted(shares.values())[-2:]
        if len(best) == 2 and best[1] - best[0] < CLOSE:
            return True
    return False


def of_step(step: StepState) -> Sign | None:
    if step.took_over:
        return TAUGHT, "rival"
    if worst := trouble(step):
        return worst
    if step.diverged:
        return "≠", "warn"
    if (step.decided and step.decided.by == "person") or any(told.by == "person" for told in step.told):
        return "✎", "rival"
    if step.escalated:
        return ESCALATED, "rival"
    return ("≈", "rival") if close_call(step) else None
