"""Repeats a stored attempt's actions in a fresh context, for a fork."""

from collections import deque
from urllib.parse import urlsplit

from stepscope.errors import Fault
from stepscope.kinds.browser import choices, questions
from stepscope.kinds.browser.page import Element, Operation, Page
from stepscope.log import events as ev


class ForkReplay:
    """Gives a fork its origin's decisions in order, for as long as the pages match."""

    def __init__(self, fork: ev.Fork) -> None:
        self._steps = deque((step.decided, step.page or "") for step in fork.past if step.done)
        self._last_page: str | None = fork.state
        self._choice = fork.choice

    def next(self, page: Page) -> tuple[ev.Decided | None, str | None]:
        """Return the decision for this page, or None if the model decides, and how the page differs from
        then.
        """
        if self._steps:
            decided, stored = self._steps[0]
            then = Page.model_validate_json(stored)
            changes = {"by": "fork", "target_key": _same_target(decided, then, page)}
            unscored = decided.model_dump(include={"operation", "target", "text", "secret"})
            return ev.Decided.model_validate(unscored | changes), difference(then, page)
        if self._last_page is None:
            return None, None
        then = Page.model_validate_json(self._last_page)
        if self._choice is None:
            self._last_page = None
            return None, difference(then, page)
        choice = self._choice.model_copy(update={"target_key": _same_target(self._choice, then, page)})
        return choices.chosen(page, choice), difference(then, page)

    def made(self) -> None:
        """The last decision from `next` has been acted on."""
        if self._steps:
            self._steps.popleft()
        else:
            self._last_page = None


def difference(then: Page, now: Page) -> str | None:
    # The port is not compared, since a suite's own site is served on a new one in every run.
    old_url, new_url = (urlsplit(page.url) for page in (then, now))
    if (old_url.hostname, *old_url[2:]) != (new_url.hostname, *new_url[2:]):
        return f"the URL was {then.url} and is now {now.url}"
    old, new = ([questions.element_state(element) for element in page.elements] for page in (then, now))
    if old != new:
        return "its elements are not the same as in the original attempt"
    return "its text is not the same as in the original attempt" if then.text != now.text else None


def _same_target(made: ev.Decided | ev.Choice, then: Page, now: Page) -> str | None:
    """Elements are found again by what they are, since their numbers may have moved."""
    if (key := made.target_key) is None:
        return None
    label, entry = questions.target_label(then, made.operation, key), questions.position_of(key)
    gone = Fault(f"the page now differs: {label!r} is no longer offered, so the fork cannot get there")
    if (wanted := questions.element_of(then, key)) is None:
        if not choices.is_offered(
            questions.questions("", now), ev.Choice(operation=made.operation, target_key=key)
        ):
            raise gone
        return key
    alike = [element for element in now.elements if _identity(element) == _identity(wanted)]
    found = min(alike, key=lambda element: abs(element.index - wanted.index), default=None)
    if found and made.operation == Operation.UPLOAD and then.files == now.files:
        return f"{found.index}:{entry}"
    if found is None or (entry and label not in (found.options or [])):
        raise gone
    if entry is None or found.options is None:
        return str(found.index)
    return f"{found.index}:{entry if found.options == wanted.options else found.options.index(label) + 1}"


def _identity(element: Element) -> tuple[str, str, str | None]:
    return element.role, element.label, element.context
