"""Makes the pictures in screenshots/ by watching a real `stepscope demo` run in a temporary store."""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import sync_playwright

from stepscope.errors import BadInput
from stepscope.fold import AttemptView, Step
from stepscope.outcomes import Reason
from stepscope.store.reader import Store
from stepscope_adapters.browser import find
from stepscope_tui.monitor.app import Monitor
from stepscope_tui.monitor.run_screen import RunScreen
from stepscope_tui.monitor.state.watch import Watch

FOLDER = Path(__file__).parent.parent / "screenshots"
WIDE, NARROW = (160, 48), (80, 24)


def start_demo(db: Path, *flags: str) -> subprocess.Popen[bytes]:
    program = Path(sys.executable).with_name("stepscope")
    return subprocess.Popen([program, "demo", "--plain", "--db", db, *flags], stdout=subprocess.DEVNULL)


def live_run(db: Path, demo: subprocess.Popen[bytes], attempts: int = 0) -> str:
    """Waits until the latest run is live and has started so many attempts."""
    while demo.poll() is None:
        with suppress(BadInput), Store(db) as store:
            if (run := store.run()).live and len(store.attempts(run.id)) >= attempts:
                return run.id
        time.sleep(0.1)
    sys.exit("the demo ended before it could be watched")


def doubt(step: Step) -> float:
    """How much the model left to the rivals of its operation and target."""
    shares = step.target_probabilities.values()
    return 2 - max(shares) - (step.probability or 1) if shares else 0


def liveliness(watch: Watch) -> tuple[bool, bool, int, int]:
    """Best is a late browser step with a target, well into the run, while both kinds of task are running."""
    kinds = {attempt.kind for attempt in watch.attempts if watch.running(attempt)}
    step = watch.moment.step if watch.moment and watch.moment.running else None
    ended = min(watch.feed.totals.outcomes.total(), watch.feed.run.planned // 2)
    return bool(step and step.target_probabilities), len(kinds) > 1, ended, step.n if step else 0


async def watch_live(db: Path, run_id: str) -> str:
    app, best, svg = Monitor(db, run_id=run_id, owner=True), (False, False, -1, 0), ""
    async with app.run_test(size=WIDE) as pilot:
        await pilot.pause()
        assert isinstance(app.screen, RunScreen)
        watch = app.screen.run_watch
        while watch.feed.run.live:
            await pilot.pause(0.1)
            if (score := liveliness(watch)) > best:
                best, svg = score, app.export_screenshot(title="stepscope demo")
    return svg


async def shot(app: Monitor, title: str, keys: Sequence[str] = (), size: tuple[int, int] = WIDE) -> str:
    async with app.run_test(size=size) as pilot:
        await pilot.press(*keys)
        await pilot.pause(0.3)
        return app.export_screenshot(title=title)


async def replays(db: Path, run_id: str) -> dict[str, str]:
    with Store(db) as store:
        views = [store.view(attempt.id) for attempt in store.attempts(run_id)]

    async def replay(
        merit: Callable[[AttemptView, Step], float], *keys: str, size: tuple[int, int] = WIDE
    ) -> str:
        """Of the step with the most merit."""
        view, step = max(((view, step) for view in views for step in view.steps), key=lambda at: merit(*at))
        if not merit(view, step):
            sys.exit("the demo has no step for one of the pictures")
        app = Monitor(db, attempt_ids=[view.summary.id])
        return await shot(app, f"stepscope replay {view.summary.id}", ["l"] * (step.n - 1) + [*keys], size)

    def rivals(_view: AttemptView, step: Step) -> float:
        return doubt(step)

    def blocked(_view: AttemptView, step: Step) -> float:
        return any(judged.verdict == "block" for judged in step.verdicts)

    def false_done(view: AttemptView, step: Step) -> float:
        return step.n * (view.summary.kind == "coding" and view.summary.reason is Reason.FALSE_DONE)

    return {
        "browser-step": await replay(rivals),
        "screenshot-tab": await replay(rivals, "tab"),
        "coding-hook": await replay(blocked),
        "false-done": await replay(false_done),
        "light": await replay(blocked, "t", "tab"),
        "narrow": await replay(rivals, size=NARROW),
    }


def render(pictures: dict[str, str]) -> None:
    FOLDER.mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find.required())
        page = browser.new_page(offline=True)
        for name, svg in pictures.items():
            # Rich's SVG names a web font.
            svg = re.sub(r"@font-face\s*{.*?}", "", svg, flags=re.S).replace("Fira Code", "DejaVu Sans Mono")
            svg = svg.replace("font-size: 20px", "font-size: 20.7px")  # so that box lines meet
            width, height = (round(float(size)) for size in re.findall(r'viewBox="0 0 (\S+) (\S+)"', svg)[0])
            page.set_viewport_size({"width": width, "height": height})
            page.set_content(f'<body style="margin:0">{svg}</body>')
            page.screenshot(path=FOLDER / f"{name}.png", omit_background=True)
            print(f"screenshots/{name}.png")
        browser.close()


def main() -> None:
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder) / "stepscope.db"
        with start_demo(db) as demo:
            run_id = live_run(db, demo)
            pictures = {"live": asyncio.run(watch_live(db, run_id))}
        if demo.returncode:
            sys.exit("the demo failed")
        pictures |= asyncio.run(replays(db, run_id))
        # Two more short runs, so that the list has something to tell apart.
        start_demo(db, "--model", "script", "--pace", "0").wait()
        with start_demo(db, "--task", "s*", "--jobs", "1") as demo:
            live_run(db, demo, attempts=2)
            pictures["runs"] = asyncio.run(shot(Monitor(db), "stepscope", size=(136, 9)))
    render(pictures)


if __name__ == "__main__":
    main()
