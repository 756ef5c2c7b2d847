import io
import random

import pytest
from PIL import Image, ImageDraw
from rich.console import Console

from stepscope.data import Blob
from stepscope.kinds.browser.page import Element, Page
from stepscope.log import events as ev
from stepscope.store.reader import StoreReader
from stepscope_tui.kinds.browser.page_map import page_map
from stepscope_tui.monitor.state.attempt_timeline import AttemptTimeline
from tui.monitor.recorded import Recording

PARTS = [("Shop", (20, 10, 40, 20)), ("Basket", (1000, 10, 60, 20)), ("Buy", (560, 400, 30, 20))]
ELEMENTS = [
    Element(index=1, role="link", label="Basket", operations=["CLICK"], box=(1000, 10, 60, 20)),
    Element(index=2, role="button", label="Buy", operations=["CLICK"], box=(550, 395, 50, 30)),
    Element(
        index=3, role="textbox", label="Name", value="Ada", operations=["TYPE_TEXT"], box=(20, 400, 200, 30)
    ),
]


def drawn(db, parts, width=80, height=20, elements=ELEMENTS, **decided):
    attempt = Recording(db).start(0)
    attempt.begin()
    boxes = [(*box, len("".join(words.split()))) for words, box in parts]
    page = Page(
        url="u", title="t", text="\n".join(words for words, _ in parts), elements=elements, text_boxes=boxes
    )
    image, jpeg = Image.new("RGB", (1120, 780), "white"), io.BytesIO()
    ImageDraw.Draw(image).rectangle((0, 0, 1120, 47), fill=(0, 0, 128))
    image.save(jpeg, "JPEG")
    attempt.emit(ev.Observed, url="u", page=Blob.of(page))
    attempt.emit(ev.ScreenshotTaken, screenshot=Blob(jpeg.getvalue()))
    shares = {"click_target": {"1": 0.3, "2": 0.7}}
    attempt.emit(ev.Decided, operation="CLICK", target_key="2", target_probabilities=shares, **decided)
    rows = page_map(AttemptTimeline(StoreReader(db), attempt.id).on(1), width, height)
    return [rows.row(y) for y in range(rows.length)]


def test_text_and_controls_stand_in_their_places_and_colours(db):
    rows = drawn(db, PARTS)
    top, middle = rows[0].plain, rows[10].plain
    assert len(rows) == 20 and top.index("Shop") == 1 and top.endswith("▷ Basket 30%")
    assert middle.startswith(" [Ada___") and middle.index("▶ [Buy] 70%") == 40
    for column in (1, 30):  # in the text, and beside it
        style = rows[0].get_style_at_offset(Console(), column)
        assert style.bgcolor.triplet == pytest.approx((0, 0, 128), abs=4)
    assert [str(span.style) for span in rows[15].spans] == ["on #ffffff"]


def test_a_password_that_lies_across_two_parts_is_masked(db):
    parts = [("hunter", (20, 10, 40, 20)), ("22", (60, 10, 20, 20))]
    shown = "".join(row.plain for row in drawn(db, parts, text="hunter\n22", secret=True))
    assert "hunter" not in shown and "••••" in shown and "▶ [Buy] 70%" in shown


def test_no_word_is_lost_or_overdrawn_wherever_it_lies(tmp_path):
    chance = random.Random(1)
    for case in range(12):
        width, words = chance.randrange(24, 140), [f"w{n}漢." for n in range(150)]
        parts = [
            (" ".join(words[n : n + 3]), (chance.randrange(-50, 1200), chance.randrange(-20, 800), 90, 20))
            for n in range(0, 150, 3)
        ]
        rows = drawn(tmp_path / f"{case}.db", parts, width, elements=[])
        assert {row.cell_len for row in rows} == {width}
        assert sorted(" ".join(row.plain for row in rows).split()) == sorted(words)
