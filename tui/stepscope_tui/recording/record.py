"""Checks what is asked for, and lays the video's frames on the attempts' clock."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from stepscope.errors import BadInput
from stepscope.store.reader import StoreReader
from stepscope_tui.recording import video
from stepscope_tui.recording.card_layout import CardLayout
from stepscope_tui.recording.monitor_layout import MonitorLayout
from stepscope_tui.recording.recorded_attempt import RecordedAttempt

MAX_ATTEMPTS = 5
HOLD_SECONDS = 1
"""How long the outcome stays, at any speed."""
_LAYOUTS: dict[str, type[CardLayout | MonitorLayout]] = {"pages": CardLayout, "monitor": MonitorLayout}


def record(store: StoreReader, prefixes: Sequence[str], path: Path, speed: float, layout: str) -> float:
    """Returns the video's length in seconds."""
    attempt_ids = [found for name in prefixes for found in store.attempt_ids(name, MAX_ATTEMPTS)]
    if len(attempt_ids) > MAX_ATTEMPTS:
        raise BadInput(f"a video holds up to {MAX_ATTEMPTS} attempts, and {len(attempt_ids)} were given")
    longest = max(_seconds(store, attempt_id) for attempt_id in attempt_ids)
    moving = [frame * speed / video.FPS for frame in range(round(longest / speed * video.FPS))]
    clocks = moving + [longest] * (HOLD_SECONDS * video.FPS)
    seconds = longest / speed + HOLD_SECONDS
    progress = click.progressbar(clocks, label="Recording", file=sys.stderr, hidden=not sys.stderr.isatty())
    with video.written(path, seconds) as output, progress as counted:
        _LAYOUTS[layout](store, attempt_ids, speed).play(counted, output)
    return seconds


def _seconds(store: StoreReader, attempt_id: str) -> float:
    recorded = RecordedAttempt(store, attempt_id)
    attempt = recorded.whole.summary
    if attempt.ended_at is None and store.run(attempt.run_id).live:
        raise BadInput(f"attempt {attempt_id} is still running; record it when it has ended")
    return recorded.seconds
