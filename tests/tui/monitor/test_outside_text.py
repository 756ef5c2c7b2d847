import json
import random
import time
from urllib.parse import quote_plus

import pytest
from rich.cells import cell_len

from stepscope import events as ev
from stepscope.data import Blob
from stepscope.outcomes import Outcome, Reason, RunStatus
from stepscope.store.reader import Store
from stepscope_tui import text
from stepscope_tui.monitor.state.watch import Watch
from stepscope_tui.monitor.tabs import VIEWS
from stepscope_tui.monitor.views.sheet import wrap
from tui.monitor.driving import NARROW, WIDE, monitor
from tui.monitor.recorded import Recording

HOSTILE = "[/b][@click=app.quit]\x1b[2J\x1b]0;x\x07\u202eשלום 漢字 👩‍🔬\x9b\\"


def run_full_of(db, words, name):
    """A browser and a coding attempt with `words` wherever a page, model or tool can put text."""
    plan = [
        ev.Planned(task=name, kind=kind, model=name, setup=name, repeat=1) for kind in ("browser", "coding")
    ]
    run = Recording(db, plan=plan, suite=name)
    browser, coding = run.start(0, words), run.start(1, words)
    browser.click(
        page={"labels": [words, words], "text": words, "url": words},
        call={"request": words, "reply": Blob.of(words), "reasoning": Blob.of(words), "cost_source": name},
        target=words,
        text=words,
    )
    coding.bash(words, words, f"--- a/{name}\n+++ b/{name}\n@@ -0,0 +1 @@\n+{words}\n", said=words)
    coding.emit(ev.Judged, hook=name, verdict="block", reason=words, fingerprint=name)
    for attempt in (browser, coding):
        attempt.end(Outcome.FAILED, Reason.FALSE_DONE, [(words, False)], words)
    run.add(ev.Noticed(text=name))
    run.end(RunStatus.FAILED, name)
    return run


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_markup_and_escape_sequences_show_as_text(db, size):
    run_full_of(db, HOSTILE, HOSTILE)
    async with monitor(db, size) as user:
        await user.sees("[/b][@click")
        for key in ["enter", *["tab"] * 4, "j", *["tab"] * 5]:
            await user.press(key)
            await user.sees("ATTEMPTS", "[/b][@click=app.quit]␛[2J")
            assert not set(user.screen()) & set("\x1b\x07\x9b\u202e")
            assert {cell_len(line) for line in user.lines()} == {size[0]}


def test_ten_megabytes_on_one_line_are_laid_out_quickly_and_say_what_is_left_out(db):
    run = run_full_of(db, HOSTILE * 1000 + "x" * 10_000_000, "huge")
    watch = Watch(Store(db), run.id)
    abridged = set()
    for index in (0, 1):
        watch.select_index(index)
        for name, view in VIEWS.items():
            started = time.thread_time()
            sheet = view(watch.moment, 60, 40)
            rows = [sheet.row(y) for y in range(min(40, sheet.length))]
            assert time.thread_time() - started < 2, name
            assert all(row.cell_len <= 60 for row in rows), name
            if any("not shown" in sheet.row(y).plain for y in range(1000, min(3000, sheet.length))):
                abridged.add(name)
    assert abridged >= {"Page", "Diff", "Output", "Request"}


@pytest.mark.parametrize("secret", [True, False])
def test_a_password_is_masked_in_every_view_and_step_of_its_attempt(db, secret):
    password = 'hunter2 "ü"'
    run = Recording(db)
    attempt = run.start(0, f"Log in with {password}")
    request = json.dumps({"goal": password, "nested": json.dumps({"text": password})})
    page = {"labels": ["User", password], "text": password, "url": f"http://x/?p={quote_plus(password)}"}
    attempt.click(call={"request": request}, page=page)
    attempt.click(call={"request": request}, operation="TYPE_TEXT", text=password, secret=secret)
    attempt.end(checks=[(f"shows {password}", True)], detail=password)
    watch = Watch(Store(db), run.id)
    for n in (1, 2):
        watch.go_to(n)
        sheets = [view(watch.moment, 100, 60) for view in VIEWS.values()]
        shown = "\n".join(sheet.row(y).plain for sheet in sheets for y in range(sheet.length))
        assert ("hunter2" in shown, "Log in with ••••••••" in shown) == (not secret, secret)


def test_wrapping_loses_nothing_but_spaces_and_never_overflows():
    chance = random.Random(1)
    for _ in range(300):
        words = "".join(chance.choices("ab  \n漢é\u0301😀", k=chance.randrange(200)))
        width = chance.randrange(4, 30)
        rows = list(wrap(words, width))
        assert max(map(cell_len, rows)) <= width
        assert "".join("".join(rows).split()) == "".join(words.split())


def test_abridging_keeps_both_ends_of_many_lines_and_leaves_short_text_alone():
    lines = text.abridged("\n".join(map(str, range(50_000)))).split("\n")
    assert (lines[0], lines[-1], len(lines)) == ("0", "49999", 10_001)
    assert text.abridged("short") == "short"
