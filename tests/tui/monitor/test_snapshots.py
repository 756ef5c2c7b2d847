"""Each screen as plain text. To accept a change, run these with UPDATE_SNAPSHOTS=1 and read the diff."""

import os
import time
from pathlib import Path

import pytest

from tui.monitor.driving import NARROW, WIDE, monitor
from tui.monitor.recorded import contest, finished_run

FOLDER = Path(__file__).with_name("snapshots")
EPOCH = 1_700_000_000

# name, the keys that lead there from the screen before, and what shows that it is ready
SCREENS = [
    ("runs", "", "night run"),
    ("coding", "j enter j N", "step 4/5"),
    ("browser", "escape k enter", "STEP"),
    ("help", "question_mark", "SIGNS"),
    ("reader", "escape enter", '"asked"'),
    ("fork", "escape F", "Let the model decide"),
    ("compare", "escape c d", "≠ from step 2"),
    ("grid", "escape r", "RESULTS"),
    ("report", "escape R", "PASS RATE"),
    ("board", "escape b", "by trouble"),
]


@pytest.fixture
def utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("size", [NARROW, WIDE], ids=["80x24", "160x48"])
async def test_the_screens_look_as_they_did(db, utc, size):
    finished_run(db, epoch=EPOCH, max_cost=5)
    contest(db, run_id="beef0002", epoch=EPOCH + 3600, name="night run")
    async with monitor(db, size) as user:

        def shown():
            return "".join(f"{line.rstrip()}\n" for line in user.lines())

        for name, keys, ready in SCREENS:
            await user.does((keys, ready))
            file = FOLDER / f"{name}-{size[0]}x{size[1]}.txt"
            if os.environ.get("UPDATE_SNAPSHOTS"):
                await user.pilot.pause(0.5)
                file.write_text(shown(), encoding="utf-8")
            expected = file.read_text(encoding="utf-8")
            await user.until(lambda expected=expected: shown() == expected, f"{file.name}:\n{expected}\nbut")
