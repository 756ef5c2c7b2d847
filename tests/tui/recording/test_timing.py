"""Real files, decoded by ffmpeg, against the timestamps in the store."""

import re
import subprocess
from dataclasses import dataclass
from itertools import pairwise

import numpy
import pytest
from PIL import Image

from stepscope.store.reader import StoreReader
from stepscope_tui.recording.card_layout import CardLayout
from stepscope_tui.recording.options import ClipOptions, default_size
from stepscope_tui.recording.record import record
from stepscope_tui.recording.terminal import Terminal
from stepscope_tui.recording.video import FPS, Mp4
from support.stored import store_run
from tui.recording.staged import Staged, three_steps

TOLERANCE = 0.1


@dataclass
class Measured:
    seconds: float
    captions: list[float]
    outcome: float


def length(file):
    command = ["ffprobe", "-v", "error", "-show_entries", "format=duration", "-of", "csv=p=0", file]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def changes(file, left, top, right, bottom):
    """When that part of the picture changes, by the file's own timestamps."""
    width, height = (right - left) // 2 * 2, (bottom - top) // 2 * 2
    filters = f"crop={width}:{height}:{left}:{top},format=gray,showinfo"
    command = ["ffmpeg", "-i", file, "-vf", filters, "-vsync", "passthrough", "-f", "rawvideo", "-"]
    done = subprocess.run(command, capture_output=True, check=True, stdin=subprocess.DEVNULL)
    times = [float(time) for time in re.findall(rb"pts_time:(\S+)", done.stderr)]
    frames = numpy.frombuffer(done.stdout, numpy.uint8).reshape(len(times), -1).astype(int)
    return [
        time
        for time, (before, after) in zip(times[1:], pairwise(frames), strict=True)
        if (abs(after - before) > 60).sum() > 20
    ]


def measure(db, file, ids, card=0):
    with StoreReader(db) as store:
        pages = CardLayout(store, ids, ClipOptions(size=default_size(file)))
    x, y = pages.corners[card]

    def changed(band, inset):
        return changes(file, x + inset, y + band[1] + 4, x + band[2] - 20, y + band[3] - 4)

    # Only the outcome reaches the right end of the last line.
    (outcome,) = changed(pages.plan.status, pages.plan.width - 60)
    return Measured(length(file), changed(pages.plan.caption, 10), outcome)


def stored(project, attempt_id, speed=1):
    ((seconds,),) = project.sql("SELECT seconds FROM attempts WHERE id = ?", attempt_id)
    sql = "SELECT json_extract(data, '$.clock') FROM events WHERE type = ? AND attempt_id = ? ORDER BY seq"
    decisions = [clock / speed for (clock,) in project.sql(sql, "decided", attempt_id)]
    return Measured(seconds / speed + 1, decisions, seconds / speed)


def agreements(measured, expected):
    return [
        value == pytest.approx(vars(expected)[key], abs=TOLERANCE) for key, value in vars(measured).items()
    ]


@pytest.mark.parametrize(
    ("name", "speed"), [("clip.mp4", 1), ("clip.GIF", 1), ("fast.mp4", 2), ("fast.gif", 2.5)]
)
def test_length_and_captions_keep_to_the_stored_clock(project, name, speed):
    attempt = three_steps()
    store_run(project.db, [attempt.events])
    done = project.stepscope("record", attempt.id[:6], "-o", name, *(["--speed", speed] * (speed != 1)))

    measured = measure(project.db, project.folder / name, [attempt.id])
    expected = stored(project, attempt.id, speed)
    assert len(measured.captions) == 3
    assert all(agreements(measured, expected)), (measured, expected)
    assert done.stdout == f"{name}: {expected.seconds:.2f} s at {speed}x\n"
    # A clip that is a fifth off fails each of the three measures.
    assert not any(agreements(measured, stored(project, attempt.id, speed * 0.8)))
    if name.lower().endswith("gif"):
        assert measured.seconds == round(expected.seconds, 2)


def test_a_trimmed_clip_keeps_the_clock_and_has_its_size_and_hold(project):
    attempt = three_steps()
    store_run(project.db, [attempt.events])
    file, options = project.folder / "part.gif", ClipOptions(size=(1280, 720), start=0.8, end=1.9, hold=2)
    with StoreReader(project.db) as store:
        assert record(store, ["dune"], file, options) == pytest.approx(3.1)
        pages = CardLayout(store, [attempt.id], options)
    (x, y), (_, top, right, bottom) = pages.corners[0], pages.plan.caption
    assert length(file) == pytest.approx(3.1) and Image.open(file).size == (1280, 720)
    decisions = changes(file, x + 10, y + top + 4, x + right - 20, y + bottom - 4)
    assert decisions == pytest.approx([1.07 - 0.8, 1.71 - 0.8], abs=TOLERANCE)


def test_side_by_side_lasts_as_the_longest_and_each_card_keeps_its_own_times(project):
    short = Staged().look(0.1).decide(0.31, "DONE", None).end(0.5)
    long = Staged().look(0.1).decide(0.62).look(0.7).decide(0.93, "DONE", None).end(1.2)
    store_run(project.db, [short.events])
    store_run(project.db, [long.events])
    project.stepscope("record", short.id, long.id, "-o", "both.mp4")

    for card, attempt in enumerate((short, long)):
        measured = measure(project.db, project.folder / "both.mp4", [short.id, long.id], card)
        expected = stored(project, attempt.id)
        expected.seconds = 2.2
        assert all(agreements(measured, expected)), (measured, expected)


@pytest.mark.parametrize("others", [0, 1])
def test_the_monitor_layout_leaves_out_pauses_too(project, monkeypatch, others):
    attempts = [three_steps(), Staged().look(0.1).end(0.3, None)][: 1 + others]
    store_run(project.db, [attempt.events for attempt in attempts])
    screens, frames, show, add = [], [], Terminal.show, Mp4.add

    def reading(terminal, rows):
        screens.append("\n".join(row.text for row in rows))
        return show(terminal, rows)

    def counting(video, frame):
        frames.append(screens[-1])
        add(video, frame)

    def first(words):
        return next(index for index, screen in enumerate(frames) if words in screen) * 2 / FPS

    monkeypatch.setattr(Terminal, "show", reading)
    monkeypatch.setattr(Mp4, "add", counting)
    with StoreReader(project.db) as store:
        record(
            store,
            [attempt.id for attempt in attempts],
            project.folder / "screen.mp4",
            ClipOptions(2, "monitor"),
        )

    expected = stored(project, attempts[0].id)
    decisions = [first(f"▶ {operation}") for operation in ("CLICK", "SCROLL_DOWN", "DONE")]
    seconds = (length(project.folder / "screen.mp4") - 1) * 2 + 1
    measured = Measured(seconds, decisions, first("PASSED"))
    assert all(agreements(measured, expected)), (measured, expected)
