"""Makes screenshots/demo.gif: the monitor, watching a real `stepscope demo` run as it happens."""

import asyncio
import tempfile
import time
from bisect import bisect_right
from pathlib import Path

from rich.text import Text
from textual.strip import Strip

from screenshots import FOLDER, live_run, running
from stepscope.store.reader import StoreReader
from stepscope_tui.recording import video
from stepscope_tui.recording.terminal import Terminal, headless_monitor, screen_rows

COLUMNS, ROWS = 148, 40
PACE_SECONDS = 1
LAST_SECONDS = 3
"""How long the finished run stays."""

Look = tuple[float, list[Strip]]


async def watch(db: Path, run_id: str) -> list[Look]:
    """The screen, each time with the second at which it was read. Drawing is left for later."""
    app, looks = headless_monitor(db, run_id=run_id), list[Look]()
    with StoreReader(db) as store:
        async with app.run_test(size=(COLUMNS, ROWS)) as pilot:
            # The first frame is what a still preview shows, so it waits for a decision.
            while store.run(run_id).live and not any(first.steps for first in store.attempts(run_id)[:1]):
                await pilot.pause(0.05)
            await pilot.pause(0.3)
            began = last_live = time.monotonic()
            while (now := time.monotonic()) < last_live + LAST_SECONDS:
                looks.append((now - began, screen_rows(app)))
                last_live = now if store.run(run_id).live else last_live
                await asyncio.sleep(0.1)
    return looks


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder) / "stepscope.db"
        with running(db, "demo", "--pace", str(PACE_SECONDS)) as demo:
            looks = asyncio.run(watch(db, live_run(db, demo)))
    terminal = Terminal(COLUMNS, ROWS, cell_width=10)
    terminal.title(
        Text.assemble(("$ ", "accent.bold"), ("stepscope demo", "text.bold")),
        Text(f"a real run at 1x, paced: {PACE_SECONDS} s of pause before each action", "muted"),
    )
    times = [second for second, _ in looks]
    frames = round(times[-1] * video.FPS)
    with video.written(FOLDER / "demo.gif", frames / video.FPS) as gif:
        for frame in range(frames):
            gif.add(terminal.show(looks[max(0, bisect_right(times, frame / video.FPS) - 1)][1]))
    print("screenshots/demo.gif")


if __name__ == "__main__":
    main()
