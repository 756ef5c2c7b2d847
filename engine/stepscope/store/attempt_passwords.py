"""Finds the passwords that one attempt's own log shows."""

from stepscope.kinds.registry import traits_of
from stepscope.log.fold import AttemptView
from stepscope.masking import credentials


def passwords_in(view: AttemptView) -> set[str]:
    """What was typed into a password field or was about to be, and what its goal or a URL gives."""
    decisions = (
        made
        for step in view.steps
        for made in (step.decided, step.overridden, step.escalated, *step.interacted)
    )
    found = {decided.text for decided in decisions if decided and decided.secret and decided.text}
    found |= credentials.in_goal(view.goal, about_code=not traits_of(view.summary.kind).has_pages)
    found |= credentials.in_urls("\n".join({step.observed.url for step in view.steps if step.observed}))
    return set(filter(credentials.is_value, found))
