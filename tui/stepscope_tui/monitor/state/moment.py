"""One attempt at one step: all that the panes draw, and the only way its outside text reaches them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote, quote_plus

from stepscope import events as ev
from stepscope.browser.page import Page
from stepscope.data import Blob
from stepscope.errors import Fault
from stepscope.fold import AttemptView, Step, Summary
from stepscope_tui import text

MASK = "••••••••"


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
        if self.step is None or self.step.observed is None:
            return None
        try:
            return Page.model_validate_json(self.read(self.step.observed.page))
        except (Fault, ValueError):
            return None

    def content(self, blob: Blob) -> str:
        """Still to be passed through `line` or `block`."""
        try:
            return self.read(blob).decode(errors="replace")
        except Fault:
            return f"(blob {blob.sha256} is missing from the store)"

    def line(self, outside: str, most: int = 400) -> str:
        return text.one_line(self._masked(outside), most)

    def block(self, outside: str) -> str:
        return text.clean(text.abridged(self._masked(outside))).rstrip("\n")

    def lines(self, outside: str, most: int = 4000) -> list[str]:
        """The start of a long text, without its blank lines and rulers."""
        lines = text.clean(self._masked(outside)[:most]).split("\n")
        return [line.rstrip() for line in lines if line.strip(" -=_")]

    def _masked(self, outside: str) -> str:
        for secret in self._secrets:
            outside = outside.replace(secret, MASK)
        return outside

    @cached_property
    def _secrets(self) -> list[str]:
        """Each password of the attempt in every spelling, longest first so that none is left in part."""
        decisions = (step.decided for step in self.view.steps if step.decided)
        passwords = {decided.text for decided in decisions if decided.secret and decided.text}
        spellings = passwords | {
            spell(password, errors="replace") for password in passwords for spell in (quote, quote_plus)
        }
        for _ in range(2):  # a chat request holds JSON inside a JSON string
            spellings |= {
                json.dumps(spelling, ensure_ascii=escape)[1:-1]
                for spelling in spellings
                for escape in (True, False)
            }
        return sorted(spellings, key=len, reverse=True)
