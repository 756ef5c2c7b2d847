"""examples/task_kind, with a real engine process and the monitor."""

import json
import shutil
import sqlite3

from click.testing import CliRunner

from stepscope_tui.cli.main import cli
from support.manual import CHECKOUT
from support.project import until
from tui.monitor.driving import WIDE, monitor


async def test_it_is_watched_held_and_stepped_and_then_read_without_its_code(project):
    shutil.copytree(CHECKOUT / "examples/task_kind", project.folder, dirs_exist_ok=True)
    # The first guess at each task has a probability of 1/6, so it is held.
    engine = project.start("run", "suite.toml", "--plain", "--task", "rhymes", "--hold-below", "0.18")
    until(lambda: project.db.exists() and _held(project))
    ((run, attempt),) = project.sql("SELECT run_id, id FROM attempts")
    async with monitor(project.db, WIDE, run_id=run) as user:
        await user.sees("LIVE", "HELD at step 1", "CHOICE", "▶ fight", "17%", no=["GUESSED", "o choose"])
        await user.does(("s", "HELD at step 2: on request", "▶ light", "20%"))
        await user.does(("h", "step 1/2", "GUESSED", "hint -++++"), ("p", "FINISHED"), ("G", "FAILED"))
    assert "WordGame tasks" in project.finish(engine).stdout

    (project.folder / "word_game.py").unlink()

    def command(*words):
        result = CliRunner().invoke(cli, [*map(str, words), "--db", str(project.db)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    replayed = command("replay", attempt, "--plain")
    assert "3  might · 25%" in replayed and "guessed: word might · hint -++++" in replayed
    assert "sound" in command("verify")
    (row,) = json.loads(command("report", "--format", "json"))["rows"]
    assert (row["kind"], row["failed_by_reason"], row["median_steps"]) == (
        "word_game:WordGame",
        {"wrong": 1},
        3,
    )
    assert "and 3 steps" in command("report")
    command("publish", "-o", project.folder / "site")
    assert "<b>hint</b> -++++" in (project.folder / f"site/attempts/{attempt}.html").read_text()
    command("export", "--format", "atif", "-o", project.folder / "atif")
    assert '"-++++"' in next((project.folder / "atif").rglob("*.json")).read_text()


def _held(project):
    try:
        return project.sql("SELECT 1 FROM attempts WHERE held")
    except sqlite3.OperationalError:  # The engine has yet to make the tables.
        return False
