"""Bad input gets one line, and leaves no file."""

import sys
from contextlib import closing

import pytest

from stepscope.log import events as ev
from stepscope.store.locks import RunLock
from stepscope.store.writer import Log
from stepscope_tui.cli import main
from support.stored import store_run
from tui.recording.staged import Staged


@pytest.fixture
def attempt(project):
    attempt = Staged().look(0.05).end(0.1)
    attempt.run_id = store_run(project.db, [attempt.events])
    return attempt


@pytest.fixture
def record(project, monkeypatch, capsys):
    """Runs the command in this process, and returns what it complained of."""

    def files():
        return {file: file.read_bytes() for file in project.folder.rglob("*") if is_output(file)}

    def is_output(file):
        return file.is_file() and not file.name.startswith(project.db.name)

    def record(*arguments, status=2):
        before = files()
        monkeypatch.setattr(sys, "argv", ["stepscope", "record", "--db", str(project.db), *arguments])
        with pytest.raises(SystemExit) as stop:
            main.main()
        complaint = capsys.readouterr().err
        assert (stop.value.code or 0) == status, complaint
        assert (files() == before, complaint.count("\n")) == ((True, 1) if status else (False, 0))
        return complaint

    monkeypatch.chdir(project.folder)
    return record


def test_bad_arguments(project, attempt, record):
    (project.folder / "folder.gif").mkdir()
    project.write("file", "")
    assert "up to 5 attempts, and 6" in record(*[attempt.id] * 6, "-o", "a.gif")
    assert "must end in .mp4 or .gif" in record(attempt.id, "-o", "a.avi")
    assert "latest: dune" in record("nothing", "-o", "a.gif")
    for path in ("missing/a.mp4", "folder.gif", "file/a.gif", "x" * 300 + ".gif"):
        assert "cannot be written" in record(attempt.id, "-o", path)
    for speed in ("0", "-1", "nan", "inf", "fast"):
        assert "--speed" in record(attempt.id, "-o", "a.gif", "--speed", speed)
    for flag, *values in (
        ("--size", "big", "1921x1080", "20x20", "9000x9000"),
        ("--from", "-1", "nan", "5"),
        ("--to", "0", "inf"),
        ("--hold", "-1", "1e9"),
    ):
        for value in values:
            assert flag in record(attempt.id, "-o", "a.gif", flag, value)


def test_a_running_attempt_is_refused_until_its_engine_is_gone(project, attempt, record):
    running = Staged().look(0.05)
    with Log(project.db) as log:
        log.append(attempt.run_id, [ev.RunResumed(versions={}), *running.events])
    with closing(RunLock.take(project.db, attempt.run_id)):
        assert "is still running" in record(running.id, "-o", "a.gif")
    record(running.id, "-o", "a.gif", status=0)


def test_without_ffmpeg_only_a_gif_can_be_made(project, attempt, record, monkeypatch):
    monkeypatch.setenv("PATH", str(project.folder))
    assert "install ffmpeg" in record(attempt.id, "-o", "a.mp4")
    record(attempt.id, "-o", "a.gif", status=0)


def test_a_failing_ffmpeg_leaves_the_earlier_file(project, attempt, record, monkeypatch):
    project.write("a.mp4", "the earlier clip")
    project.write("bin/ffmpeg", "#!/bin/sh\necho Unknown encoder >&2\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.folder / "bin"))
    assert "ffmpeg failed: Unknown encoder" in record(attempt.id, "-o", "a.mp4", status=1)
