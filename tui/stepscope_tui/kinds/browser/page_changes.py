"""This module works out how a page differs from the one a step earlier."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from stepscope.kinds.browser.page import Element, Page


@dataclass(frozen=True)
class Changes:
    """`Changes` holds the elements and lines of a page that are new, altered or gone."""

    added: set[int] = field(default_factory=set)
    altered: set[int] = field(default_factory=set)
    """Both by element number. Altered is another value, or another state such as checked."""
    gone: list[Element] = field(default_factory=list)
    lines: set[str] = field(default_factory=set)
    """The new lines of text."""


def changes(before: Page, after: Page) -> Changes:
    """Numbers shift between observations, so elements are matched by what they say, in reading order."""
    earlier: dict[object, deque[Element]] = defaultdict(deque)
    for element in before.elements:
        earlier[element.role, element.label, element.context].append(element)
    added, altered = set(), set()
    for element in after.elements:
        if not (alike := earlier[element.role, element.label, element.context]):
            added.add(element.index)
        elif _state(alike.popleft()) != _state(element):
            altered.add(element.index)
    gone = sorted((element for left in earlier.values() for element in left), key=lambda each: each.index)
    return Changes(added, altered, gone, set(after.text.split("\n")) - set(before.text.split("\n")))


def _state(element: Element) -> tuple[object, ...]:
    return element.value or "", element.checked, element.selected, element.expanded
