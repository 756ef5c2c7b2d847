"""Tells which of an attempt's screenshots and film frames may show a password."""

import json
from collections.abc import Callable

from stepscope.data import Blob
from stepscope.errors import Fault
from stepscope.log import events as ev
from stepscope.masking.passwords import Passwords


class Pictures:
    """Follows one attempt's events. A picture is judged by the text of the pages around it."""

    def __init__(self, read: Callable[[Blob], bytes]) -> None:
        self._read = read
        self._page: Blob | None = None
        self._typed: set[str] = set()
        self._acted = False

    def follow(self, event: ev.Event) -> None:
        if isinstance(event, ev.Observed):
            self._page, self._acted = event.page, False
        elif isinstance(event, ev.Decided | ev.Interacted) and event.operation not in ("DONE", "BLOCKED"):
            self._acted = True
            self._typed.add(event.text or "")

    def screenshot_shows(self, passwords: Passwords) -> bool:
        return self.page_shows(self._page, passwords)

    def frame_shows(self, passwords: Passwords, next_page: Blob | None) -> bool:
        """A frame lies between two observations. Without the second, any action may have echoed one."""
        if self.screenshot_shows(passwords):
            return True
        if next_page:
            return self.page_shows(next_page, passwords)
        return self._acted and any(map(passwords.found_in, self._typed))

    def page_shows(self, page: Blob | None, passwords: Passwords) -> bool:
        try:
            return page is not None and passwords.shown_on(json.loads(self._read(page)))
        except (Fault, ValueError):  # A damaged page may have shown anything.
            return True
