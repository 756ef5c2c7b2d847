"""This module builds what a model is told of its earlier steps, both live and for an export."""

from collections.abc import Iterable

from stepscope.data import Json
from stepscope.kinds.browser import choices, stall_detection
from stepscope.kinds.browser.page import Page
from stepscope.log import events as ev


class History:
    """`History` holds the recent actions and blocked claims that go into each request."""

    def __init__(self) -> None:
        self.entries: list[Json] = []
        self._acted_on: Page | None = None

    def saw(self, page: Page) -> None:
        """Note the page of a new step, which shows whether the last action changed anything."""
        if self._acted_on:
            self.entries[-1]["page_changed"] = stall_detection.changed(self._acted_on, page)
        self._acted_on = None

    def acted(self, step: int, page: Page, decided: ev.Decided, acted: ev.Acted) -> None:
        if acted.result == "refused":
            self._add(step, page, decided, refused=acted.detail)
        elif acted.result == "done":
            self._add(step, page, decided)
            self._acted_on = page

    def blocked(self, step: int, page: Page, decided: ev.Decided, blocks: Iterable[ev.HookVerdict]) -> None:
        reasons = (f"The {block.hook} hook blocked your stop. {block.reason}".strip() for block in blocks)
        self._add(step, page, decided, refused="\n".join(reasons))

    def _add(self, step: int, page: Page, decided: ev.Decided, **more: str) -> None:
        self.entries.append(
            {"step": step, **choices.history_entry(page, decided), "page_changed": False, **more}
        )
