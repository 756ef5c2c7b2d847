"""One attempt at one step: all that the panes draw, and the only way its outside text reaches them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from stepscope import events as ev
from stepscope.browser.page import Page
from stepscope.data import Blob
from stepscope.errors import Fault
from stepscope.fold import AttemptView, Step, Summary
from stepscope.passwords import Passwords
from stepscope_tui import text

_MOST_CHARACTERS, _MOST_LINES = 40_000, 4000
"""Of one text in a tab. The reader pages through the whole."""


def steps_to_show(view: AttemptView, running: bool) -> list[Step]:
    """Without a last step in which nothing has happened yet, so a live attempt never flickers to empty."""
    if len(view.steps) < 2:
        return view.steps[:]
    last = view.steps[-1]
    answered = any(call.error or not running for call in last.calls)
    return view.steps[:] if last.decided or last.ran or last.verdicts or answered else view.steps[:-1]


@dataclass(frozen=True)
class Moment:
    view: AttemptView
    steps: list[Step]
    n: int
    """The step shown, from 1; 0 for an attempt with none."""
    running: bool
    paused: bool
    read: Callable[[Blob], bytes]
    notes: Mapping[int, str] = field(default_factory=dict)
    """Bookmarks, by step."""
    found: frozenset[int] = frozenset()
    """The steps that the search found."""
    passwords: set[str] = field(default_factory=set)
    """Those known from beyond `view`: its later steps, and other attempts."""
    _contents: dict[str, str] = field(default_factory=dict, init=False, compare=False)

    @property
    def attempt(self) -> Summary:
        return self.view.summary

    @property
    def step(self) -> Step | None:
        return self.steps[self.n - 1] if self.n else None

    @property
    def at_end(self) -> bool:
        return not self.running and self.n == len(self.steps)

    @property
    def verdicts(self) -> list[ev.Judged]:
        """Up to and including this step."""
        return [verdict for step in self.steps[: self.n] for verdict in step.verdicts]

    @cached_property
    def page(self) -> Page | None:
        return self._page_of(self.step)

    @cached_property
    def previous_page(self) -> Page | None:
        return self._page_of(self.steps[self.n - 2]) if self.n > 1 else None

    def _page_of(self, step: Step | None) -> Page | None:
        if step is None or step.observed is None:
            return None
        try:
            return Page.model_validate_json(self.read(step.observed.page))
        except (Fault, ValueError):
            return None

    def content(self, blob: Blob) -> str:
        """Still to be passed through `line` or `block`."""
        try:
            if blob.sha256 not in self._contents:
                self._contents[blob.sha256] = self.read(blob).decode(errors="replace")
            return self._contents[blob.sha256]
        except Fault:
            return f"(blob {blob.sha256} is missing from the store, or damaged)"

    def request(self, call: ev.Called) -> str:
        """Like `content`."""
        try:
            return self.view.request(call, self.read).decode(errors="replace")
        except Fault:
            return "(a part of this request is missing from the store)"

    def line(self, outside: str, most: int = 400) -> str:
        return text.one_line(self._passwords.masked_start(outside, most * 4 + 1), most)

    def block(self, outside: str) -> str:
        shortened = text.abridged(self.masked(outside), _MOST_CHARACTERS, _MOST_LINES, "enter shows them all")
        return text.clean(shortened).rstrip("\n")

    def lines(self, outside: str, most: int = 4000) -> list[str]:
        """The start of a long text, without its blank lines and rulers."""
        lines = text.clean(self._passwords.masked_start(outside, most)).split("\n")
        return [line.rstrip() for line in lines if line.strip(" -=_")]

    def masked(self, outside: str) -> str:
        return self._passwords.masked(outside)

    @cached_property
    def _passwords(self) -> Passwords:
        return Passwords(self.view.passwords | self.passwords)
