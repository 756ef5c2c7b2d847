"""Attempts written straight from events, at chosen times."""

import io
import secrets

from PIL import Image

from stepscope.data import Blob
from stepscope.kinds.browser.page import Element, Page
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason

TARGET = (300, 200, 160, 40)
WHITE, YELLOW, BLUE = (250, 250, 250), (240, 220, 90), (60, 110, 220)


def jpeg(colour):
    file = io.BytesIO()
    Image.new("RGB", (1120, 780), colour).save(file, "JPEG", quality=90)
    return Blob(file.getvalue())


class Staged:
    def __init__(self, kind="browser", goal="Open Dune", **plan):
        self.id, self.step = secrets.token_hex(6), 0
        planned = ev.Planned(
            **{"task": "dune", "model": "jev", "setup": "plain", "repeat": 1, **plan}, kind=kind
        )
        self.events = [
            ev.AttemptStarted(attempt_id=self.id, planned=planned, goal=goal, limits={"actions": 9})
        ]

    def emit(self, clock, kind, **fields):
        # Unix time runs ahead of the clock, as it does with pacing and holds.
        at = self.events[0].at + clock + 7 * self.step
        self.events.append(kind(attempt_id=self.id, step=self.step, clock=clock, at=at, **fields))
        return self

    def begin(self, clock):
        self.step += 1
        return self.emit(clock, ev.StepStarted)

    def look(self, clock, colour=WHITE, words="Dune"):
        link = Element(index=1, role="link", label=words, operations=["CLICK"], box=TARGET)
        page = Page(url=f"http://shop.test/?q={words}", title=words, text=words, elements=[link])
        self.begin(clock).emit(clock, ev.Observed, url=page.url, page=Blob.of(page))
        return self.emit(clock + 0.01, ev.ScreenshotTaken, screenshot=jpeg(colour)) if colour else self

    def decide(self, clock, operation="CLICK", target="Dune", p=0.8, cost=0.01, **fields):
        self.emit(
            clock, ev.Called, role="player", model="jev", request=Blob(b"{}"), seconds=0.1, cost_usd=cost
        )
        fields |= {"target": target, "target_key": target and "1", "probabilities": p and {operation: p}}
        return self.emit(clock, ev.Decided, operation=operation, **fields)

    def end(self, clock, outcome=Outcome.PASSED, reason=Reason.DONE, detail=""):
        return self.emit(clock, ev.AttemptEnded, outcome=outcome, reason=reason, detail=detail)


def three_steps():
    attempt = Staged().look(0.2).decide(0.53)
    attempt.look(0.8, YELLOW).decide(1.07, "SCROLL_DOWN", None, 0.5)
    return attempt.look(1.3, BLUE).decide(1.71, "DONE", None, 0.99).end(2.03)
