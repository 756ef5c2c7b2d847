"""What a frame shows."""

import time

import pytest
from PIL import Image, ImageChops, ImageSequence

from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.log.outcomes import Outcome, Reason
from stepscope.store.reader import StoreReader
from stepscope_tui.recording.card_layout import CardLayout
from stepscope_tui.recording.cells import Cells
from stepscope_tui.recording.options import ClipOptions
from stepscope_tui.recording.page_panel import BOX
from stepscope_tui.recording.record import record
from support.stored import store_run
from tui.recording.staged import BLUE, TARGET, WHITE, YELLOW, Staged, jpeg, three_steps

DIFF = "--- a/till.py\n+++ b/till.py\n@@ -1 +1 @@\n-old = 1\n+{}\n"


class Clip:
    """Frames in order, and all the text that has been drawn since it was last asked for."""

    def __init__(self, pages, drawn):
        self.pages, self.drawn = pages, drawn

    def words(self, clock):
        self.pages.frame(clock)
        words = "\n".join(self.drawn)
        self.drawn.clear()
        return words

    def pixel(self, clock, x=900, y=600):
        (left, top), page = self.pages.corners[0], self.pages.plan.page
        scale = (page[2] - page[0]) / 1120
        place = left + page[0] + round(x * scale), top + page[1] + round(y * scale)
        return pytest.approx(self.pages.frame(clock).getpixel(place), abs=4)

    def boxed(self, clock):
        return self.pixel(clock, TARGET[0] - 5, TARGET[1] + 20) == BOX


@pytest.fixture
def clip(project, monkeypatch):
    drawn, write, stores = [], Cells.write, []

    def noting(cells, canvas, x, y, row, *ground):
        drawn.append(row.plain)
        write(cells, canvas, x, y, row, *ground)

    def clip(*attempts, **options):
        store_run(project.db, [attempt.events for attempt in attempts])
        stores.append(StoreReader(project.db))
        return Clip(
            CardLayout(stores[-1], [attempt.id for attempt in attempts], ClipOptions(**options)), drawn
        )

    monkeypatch.setattr(Cells, "write", noting)
    yield clip
    for store in stores:
        store.db.close()


def test_nothing_is_shown_before_it_happened(clip):
    shown = clip(three_steps())
    first = shown.words(0.5)
    assert all(
        word in first for word in ("jev", "Open Dune", "00:00.5", "$0.00", "1x · real time", "shop.test")
    )
    assert not any(word in first for word in ("CLICK", "PASSED", "scripted", "assisted"))
    assert "CLICK  Dune" in shown.words(0.6)
    second = shown.words(1.1)
    assert all(word in second for word in ("SCROLL_DOWN", "50%", "$0.02", "00:01.1"))
    assert "PASSED" not in shown.words(2.0)
    assert "✓ PASSED" in shown.words(2.03)


def test_each_screenshot_shows_with_a_box_from_the_decision_on(clip):
    shown = clip(three_steps())
    assert shown.pixel(0.2) == WHITE and not shown.boxed(0.5)
    assert shown.boxed(0.55) and shown.boxed(0.79)
    assert shown.pixel(0.8) == YELLOW and not shown.boxed(1.2)
    assert shown.pixel(9) == BLUE


@pytest.mark.parametrize("film", [False, True])
def test_a_clip_opens_on_the_first_page_in_full_hd(clip, film):
    attempt = Staged().emit(0.1, ev.Filmed, frame=jpeg((0, 0, 0))) if film else Staged()
    shown = clip(attempt.look(0.9, YELLOW).decide(1).end(1.1))
    assert shown.pixel(0) == YELLOW == shown.pixel(0.5) and shown.pages.frame(1).size == (1920, 1080)


@pytest.mark.parametrize("size", [(640, 360), (360, 640), (1080, 1080)])
def test_repeats_a_title_and_the_light_theme_fit_any_size(clip, size):
    attempts = [Staged(repeat=repeat).look(0.1).decide(0.2).end(0.3) for repeat in range(1, 5)]
    coding = Staged("coding", task="till").begin(0).emit(0.1, ev.Changed, diff=Blob.of(DIFF.format("x")))
    shown = clip(*attempts, coding.end(0.3), size=size, title="Four [b]tries\x1b", light=True)
    words = shown.words(0.3)
    assert all(word in words for word in ("jev #1", "jev #4", "Four [b]tries␛"))
    assert shown.pages.frame(1).size == size and min(shown.pages.frame(1).getpixel((0, 0))) > 240


def test_film_frames_show_between_steps_and_the_box_leaves_with_its_page(clip):
    attempt = Staged().emit(0.1, ev.Filmed, frame=jpeg(WHITE)).look(0.2).decide(0.3)
    attempt.emit(0.4, ev.Filmed, frame=jpeg((248, 248, 248))).emit(0.5, ev.Filmed, frame=jpeg(BLUE))
    shown = clip(attempt.end(0.6))
    assert shown.pixel(0.1) == WHITE
    assert shown.boxed(0.45)
    assert shown.pixel(0.5) == BLUE and not shown.boxed(0.5)


def test_an_outside_agents_action_is_captioned_with_the_elements_label(clip):
    attempt = Staged(outside=True).look(0.1).decide(0.2, "click", '{"index":41}', None)
    words = clip(attempt.emit(0.3, ev.Interacted, operation="CLICK", target="Checkout").end(0.4)).words(0.2)
    assert " CLICK  Checkout" in words


def test_without_a_readable_picture_the_page_is_text(clip):
    attempt = Staged().look(0.1, None, "Emma").decide(0.2, target="Emma").look(0.3, None, "Ulysses")
    shown = clip(attempt.emit(0.3, ev.ScreenshotTaken, screenshot=Blob(b"not a picture")).end(0.4))
    assert "▶ [1] link      Emma" in shown.words(0.2)
    assert "  [1] link      Ulysses" in shown.words(0.3)


def test_labels_unknowns_and_another_speed_are_written(clip):
    attempt = Staged(scripted=True, model="m" * 300).look(0.1).decide(0.2, p=None, cost=None, by="person")
    words = clip(attempt.end(0.3, Outcome.FAILED, Reason.FALSE_DONE, "not met: the URL"), speed=4).words(1)
    for wanted in (
        "scripted",
        "assisted",
        "by a person",
        "4x speed",
        "(1 unknown)",
        "✗ FAILED  false done · not met",
    ):
        assert wanted in words
    assert next(line for line in words.split("\n") if " CLICK  by" in line).endswith(" –")
    assert "1x" not in words


def test_coding_shows_its_diff_and_an_artifact_its_source_and_checks(clip):
    coding = Staged("coding").begin(0).decide(0.1, "bash", "sed -i s/old/new/ till.py", None)
    coding.emit(0.2, ev.Ran, tool="bash", command="sed", output=Blob(b"all well"), exit_code=0)
    coding.emit(0.2, ev.Changed, diff=Blob.of(DIFF.format("new = 2")))
    coding.emit(0.3, ev.HookVerdict, hook="tests", verdict="block", reason="2 failed").end(0.5)
    artifact = (
        Staged("artifact").begin(0).decide(0.2, "REPLY", None, None, text="<html><canvas></canvas></html>")
    )
    artifact.emit(0.4, ev.Graded, checks=[ev.Check(text="animates", passed=False, detail="it stands still")])
    shown = clip(coding, artifact.end(0.4, Outcome.FAILED, Reason.WRONG))
    early, middle, late = shown.words(0.1), shown.words(0.3), shown.words(0.5)
    assert "$ sed -i" in early and "new = 2" not in early and "Waiting for the reply" in early
    assert all(word in middle for word in ("+ new = 2", "all well", "tests ! block 2 failed", "<canvas>"))
    assert "animates" not in middle and "✗ animates  it stands still" in late


@pytest.mark.parametrize("secret", [True, False])
def test_a_password_is_masked_from_the_first_frame(clip, secret):
    password = "hunter 2!"
    attempt = Staged(goal=f"Sign in with {password}").look(0.1, None, password)
    attempt.decide(0.2, "TYPE_TEXT", "Password", text=password, secret=secret).look(0.3, None, "hunter+2%21")
    shown = clip(attempt.end(0.4, Outcome.FAILED, Reason.STUCK, f"typed {password} twice"))
    for clock in (0, 0.1, 0.2, 0.3, 0.4):
        assert ("hunter" in shown.words(clock)) is not secret


def test_outside_text_stays_text_in_five_cards(clip):
    nasty = "[/b][red]\x1b[2J\u202eשלום 世界 e\u0301 🙂\n" + "世x" * 2_500_000
    short = nasty[:300]
    browser = Staged(goal=short, task=short, model=short, setup=short).look(0.1, None, short)
    browser.decide(0.2, short, nasty).end(0.3, Outcome.INVALID, Reason.HARNESS_ERROR, short)
    coding = Staged("coding").begin(0).emit(0.1, ev.Changed, diff=Blob.of(DIFF.format(nasty)))
    coding.emit(0.1, ev.Ran, tool=short, command=short, output=Blob.of(nasty)).end(0.3)
    artifact = Staged("artifact").begin(0).decide(0.1, "REPLY", None, text=nasty).end(0.3)
    shown = clip(browser, coding, artifact, Staged(), Staged("coding").end(0))
    began = time.process_time()
    words = shown.words(0.3)
    assert time.process_time() - began < 10
    assert "[/b][red]␛[2J" in words and "interrupted" in words
    assert not {"\x1b", "\u202e"} & set(words)
    assert max(map(len, words.split("\n"))) < 250


def test_a_gif_adds_up_to_the_frames_that_were_drawn(project):
    attempt, file = three_steps(), project.folder / "clip.gif"
    store_run(project.db, [attempt.events])
    with StoreReader(project.db) as store:
        record(store, [attempt.id], file, ClipOptions(4, size=(1280, 720)))
        wanted = CardLayout(store, [attempt.id], ClipOptions(4, size=(1280, 720))).frame(9)
    with Image.open(file) as gif:
        frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(gif)]

    def wrong(frame):
        return sum(ImageChops.difference(frame, wanted).convert("L").histogram()[40:])

    assert wrong(frames[-1]) == 0 < wrong(frames[-2])
