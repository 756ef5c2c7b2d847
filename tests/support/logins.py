"""An attempt that logs in, written straight from events, in which the password turns up everywhere."""

import io
import json
import secrets
import sqlite3
from contextlib import closing

from PIL import Image

from stepscope.data import Blob
from stepscope.kinds.browser.page import Element, Page
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason

PASSWORD = "dummy horse-77"
"""It has a space, at which a stream is cut."""


def _jpeg(colour):
    file = io.BytesIO()
    Image.new("RGB", (320, 200), colour).save(file, "JPEG")
    return file.getvalue()


HARMLESS, TELLING_FRAME, TELLING_SCREENSHOT = _jpeg("white"), _jpeg("red"), _jpeg("blue")


def login(goal="Log in"):
    """The second page echoes the password. The second request is stored as the end of the first."""
    attempt_id, events = secrets.token_hex(6), []
    planned = ev.Planned(task="login", model="m", setup="plain", kind="browser", repeat=1)

    def emit(step, kind, **fields):
        events.append(kind(attempt_id=attempt_id, step=step, clock=len(events) / 10, **fields))

    def look(step, text, picture):
        field = Element(index=1, role="textbox", label="Password", operations=["TYPE_TEXT"])
        page = Page(url="http://shop.test/", title="Shop", text=text, elements=[field])
        emit(step, ev.StepStarted)
        emit(step, ev.Observed, url=page.url, page=Blob.of(page))
        emit(step, ev.ScreenshotTaken, screenshot=Blob(picture))

    def call(step, role, number, request, reply, pieces=(), continues=0):
        sent = {"role": role, "model": "m", "number": number, "request": Blob.of(request)}
        emit(step, ev.Requested, **sent, continues=continues)
        for piece in pieces:
            emit(step, ev.Streamed, role=role, text=piece)
        reply = Blob.of(json.dumps({"text": reply}))
        emit(step, ev.Called, **sent, continues=continues, reply=reply, seconds=0.1, cost_usd=0)

    emit(0, ev.AttemptStarted, planned=planned, goal=goal, limits={"actions": 9})
    look(1, "Log in", HARMLESS)
    call(1, "helper", 1, "What to type?", PASSWORD)
    emit(1, ev.Decided, operation="TYPE_TEXT", target="Password", target_key="1", text=PASSWORD, secret=True)
    emit(1, ev.Filmed, frame=Blob(TELLING_FRAME))
    look(2, f"{PASSWORD} is wrong", TELLING_SCREENSHOT)
    first = f"You typed {PASSWORD}. " + "So on. " * 700
    call(2, "player", 2, first, f"I typed {PASSWORD}", ["I typed dummy ", "horse-77 and it ", "was wrong "])
    call(2, "player", 3, f"Again {PASSWORD}", "Stop", continues=len(first))
    emit(2, ev.Decided, operation="BLOCKED")
    emit(2, ev.AttemptEnded, outcome=Outcome.FAILED, reason=Reason.BLOCKED, detail=f"{PASSWORD} was refused")
    return events


def leaks(db):
    """What a store holds of the password, and of the pictures that show it."""
    with closing(sqlite3.connect(db)) as connection:
        tables = [
            name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        cells = [
            cell for table in tables for row in connection.execute(f"SELECT * FROM {table}") for cell in row
        ]
    content = b"".join(cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells)
    sought = {"start": b"dummy", "end": b"horse", "frame": TELLING_FRAME, "screenshot": TELLING_SCREENSHOT}
    return [name for name, part in sought.items() if part in content]
