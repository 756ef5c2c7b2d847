"""This module defines the video layout that shows the monitor."""

import asyncio
import operator
from collections.abc import Iterable, Sequence

from rich.text import Text

from stepscope.store.reader import StoreReader
from stepscope_tui.monitor.screens.playback import PlayingScreen
from stepscope_tui.recording.captions import speed_label, stopwatch
from stepscope_tui.recording.terminal import Terminal, headless_monitor, screen_rows
from stepscope_tui.recording.video import Video

COLUMNS, ROWS, CELL_WIDTH = 160, 42, 10


class MonitorLayout:
    """`MonitorLayout` runs the real monitor without a terminal, and freezes it at each frame's time."""

    def __init__(self, store: StoreReader, attempt_ids: Sequence[str], speed: float) -> None:
        self._store, self._ids, self._speed = store, list(dict.fromkeys(attempt_ids)), speed

    def play(self, clocks: Iterable[float], video: Video) -> None:
        asyncio.run(self._play(clocks, video))

    async def _play(self, clocks: Iterable[float], video: Video) -> None:
        app = headless_monitor(self._store.path, attempt_ids=self._ids)
        terminal = Terminal(COLUMNS, ROWS, CELL_WIDTH)
        command = Text.assemble(
            ("$ ", "accent.bold"), ("stepscope replay ", "text.bold"), (" ".join(self._ids), "muted")
        )
        async with app.run_test(size=(COLUMNS, ROWS)) as pilot:
            await pilot.pause()
            screen = app.screen
            assert isinstance(screen, PlayingScreen)
            timelines = screen.playback.timelines
            terminal.title(command, speed_label(self._speed, all(timeline.timed for timeline in timelines)))
            shown_time, shown = "", [timeline.at(0) for timeline in timelines]
            for clock in clocks:
                time, step_views = stopwatch(clock), [timeline.at(clock) for timeline in timelines]
                # A timeline returns the very same `StepView` until something happens.
                if time != shown_time or any(map(operator.is_not, step_views, shown)):
                    shown_time, shown = time, step_views
                    screen.show_at(clock, self._speed)
                    await pilot.pause()
                    terminal.show(screen_rows(app))
                video.add(terminal.canvas)
