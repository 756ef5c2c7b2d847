"""Checks what is asked for, and lays the video's frames on the attempts' clock."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from stepscope.errors import BadInput
from stepscope.store.attempt_names import MAX_COMPARED
from stepscope.store.reader import StoreReader
from stepscope_tui.recording import video
from stepscope_tui.recording.card_layout import CardLayout
from stepscope_tui.recording.monitor_layout import MonitorLayout
from stepscope_tui.recording.options import ClipOptions
from stepscope_tui.recording.recorded_attempt import RecordedAttempt

_LAYOUTS: dict[str, type[CardLayout | MonitorLayout]] = {"pages": CardLayout, "monitor": MonitorLayout}


def record(store: StoreReader, names: Sequence[str], path: Path, options: ClipOptions) -> float:
    """Returns the video's length in seconds."""
    attempt_ids = [found for name in names for found in store.attempt_ids(name)]
    if len(attempt_ids) > MAX_COMPARED:
        raise BadInput(f"a video holds up to {MAX_COMPARED} attempts, and {len(attempt_ids)} were given")
    longest = max(_seconds(store, attempt_id) for attempt_id in attempt_ids)
    start, end = options.start, longest if options.end is None else min(options.end, longest)
    if options.end is not None and options.end <= start:
        raise BadInput(f"--to {options.end:g} is not after the start, at {start:g} s")
    if start and start >= longest:
        raise BadInput(f"--from {start:g} is not before the end, at {longest:.2f} s")
    playing = (end - start) / options.speed
    moving = [start + frame * options.speed / video.FPS for frame in range(round(playing * video.FPS))]
    # The last frame is shown even with no hold, since it has the outcome.
    held = max(1, round(options.hold * video.FPS))
    clocks, seconds = moving + [end] * held, playing + held / video.FPS
    progress = click.progressbar(clocks, label="Recording", file=sys.stderr, hidden=not sys.stderr.isatty())
    with video.written(path, seconds) as output, progress as counted:
        _LAYOUTS[options.layout](store, attempt_ids, options).play(counted, output)
    return seconds


def _seconds(store: StoreReader, attempt_id: str) -> float:
    recorded = RecordedAttempt(store, attempt_id)
    attempt = recorded.whole.summary
    if attempt.ended_at is None and store.run(attempt.run_id).live:
        raise BadInput(f"attempt {attempt_id} is still running; record it when it has ended")
    return recorded.seconds
