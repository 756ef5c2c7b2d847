"""This module defines the video layout that shows the monitor."""

import asyncio
import operator
from collections.abc import Iterable, Sequence

from rich.text import Text

from stepscope.store.reader import StoreReader
from stepscope_tui import text
from stepscope_tui.monitor.screens.playback import PlayingScreen
from stepscope_tui.recording.captions import speed_label, stopwatch
from stepscope_tui.recording.options import ClipOptions
from stepscope_tui.recording.terminal import Terminal, headless_monitor, screen_rows
from stepscope_tui.recording.video import Video

_CELL_WIDTH = 14
"""At full HD this gives 135 columns and 37 rows, which is enough for all panes."""


class MonitorLayout:
    """`MonitorLayout` runs the real monitor without a terminal, and freezes it at each frame's time."""

    def __init__(self, store: StoreReader, attempt_ids: Sequence[str], options: ClipOptions) -> None:
        self._store, self._ids, self._options = store, list(dict.fromkeys(attempt_ids)), options

    def play(self, clocks: Iterable[float], video: Video) -> None:
        asyncio.run(self._play(clocks, video))

    async def _play(self, clocks: Iterable[float], video: Video) -> None:
        app = headless_monitor(self._store.path, attempt_ids=self._ids)
        options = self._options
        app.theme = options.theme
        terminal = Terminal.filling(options.size, max(5, round(_CELL_WIDTH * options.scale)), options.theme)
        command = Text.assemble(
            ("$ ", "accent.bold"), ("stepscope replay ", "text.bold"), (" ".join(self._ids), "muted")
        )
        async with app.run_test(size=(terminal.columns, terminal.rows)) as pilot:
            await pilot.pause()
            screen = app.screen
            assert isinstance(screen, PlayingScreen)
            timelines = screen.playback.timelines
            title = Text(text.one_line(options.title), "text.bold") or command
            terminal.title(title, speed_label(options.speed, all(timeline.timed for timeline in timelines)))
            shown_time, shown = "", [timeline.at(0) for timeline in timelines]
            for clock in clocks:
                time, step_views = stopwatch(clock), [timeline.at(clock) for timeline in timelines]
                # A timeline returns the very same `StepView` until something happens.
                if time != shown_time or any(map(operator.is_not, step_views, shown)):
                    shown_time, shown = time, step_views
                    screen.show_at(clock, options.speed)
                    await pilot.pause()
                    terminal.show(screen_rows(app))
                video.add(terminal.canvas)
