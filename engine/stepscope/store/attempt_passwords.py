"""Finds the passwords that one attempt's own log shows."""

from collections.abc import Iterable

from stepscope.kinds.registry import traits_of
from stepscope.log import events as ev
from stepscope.log.fold import AttemptView
from stepscope.masking import credentials

TYPED = """(
    SELECT attempt_id, text FROM steps INDEXED BY steps_with_passwords WHERE secret
    UNION ALL SELECT attempt_id, json_extract(data, '$.text') FROM events INDEXED BY events_with_passwords
    WHERE type = 'interacted' AND json_extract(data, '$.secret')
)"""
"""A subquery for what models and outside agents typed into password fields, in the whole store."""


def passwords_in(view: AttemptView) -> set[str]:
    """What was typed into a password field or was about to be, and what its goal or a URL gives."""
    in_goal = credentials.in_goal(view.goal, about_code=not traits_of(view.summary.kind).has_pages)
    return set(filter(credentials.is_value, in_goal)) | passwords_told_by(
        event
        for step in view.steps
        for event in (step.observed, step.decided, step.overridden, step.escalated, *step.interacted)
    )


def passwords_told_by(events: Iterable[ev.Event | None]) -> set[str]:
    """The passwords that these events type, and the credentials in the addresses that they visit."""
    typed, urls = set[str](), set[str]()
    for event in events:
        if isinstance(event, ev.Observed):
            urls.add(event.url)
        elif isinstance(event, ev.Decided | ev.Interacted) and event.secret and event.text:
            typed.add(event.text)
    return set(filter(credentials.is_value, typed | credentials.in_urls("\n".join(urls))))
