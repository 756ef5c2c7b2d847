import resource
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

import stepscope
from stepscope.store import schema
from stepscope_tui.cli.main import cli
from support import calc
from support.model_server import ModelServer
from support.project import STEPSCOPE, until
from support.stored import attempt, store_run

OLD = Path(__file__).parents[2] / "engine/store/fixtures/version-1.db"

# The small disk is there only for this script, which gets the command as $0.
ON_A_SMALL_DISK = """
fill() { cat /dev/zero >> disk/ballast 2>/dev/null; }
try() { name=$1; shift; "$0" "$@" > $name.out 2> $name.err; echo $? > $name.status; }
cp old.db disk/; fill
try old report --db disk/old.db
try new run suite.toml --db disk/new.db
truncate -s -900000 disk/ballast
try run run suite.toml --db disk/new.db
fill
try report report --db disk/new.db
cp disk/new.db* .
"""


def test_a_really_full_disk(project):
    def said(name):
        status, out, err = (
            (project.folder / f"{name}.{part}").read_text() for part in ("status", "out", "err")
        )
        assert err.count("\n") == (status != "0\n"), err
        return int(status), out + err

    (project.folder / "disk").mkdir()
    shutil.copyfile(OLD, project.folder / "old.db")
    with ModelServer(calc.plays(half=["head -c 20000 /dev/urandom | base64"] * 50)) as server:
        project.suite(
            run={"controls": False}, models={"coder": calc.author(server)}, tasks=[calc.task(project)]
        )
        mounted = ["bwrap", "--dev-bind", "/", "/", "--size", "2000000", "--tmpfs", project.folder / "disk"]
        subprocess.run(
            [*mounted, "sh", "-c", ON_A_SMALL_DISK, STEPSCOPE],
            cwd=project.folder,
            env=project.env,
            check=True,
        )

    status, words = said("old")
    assert status == 0 and "finished" in words
    for name in ("new", "run"):
        status, words = said(name)
        assert status == 1 and "disk is full" in words and "disk/new.db" in words
    status, words = said("report")
    assert status == 0 and "interrupted" in words
    (made,) = stepscope.Store(project.folder / "new.db").attempts()
    assert 0 < calc.turn_of(server.requests[-1]) <= made.steps


def test_a_store_that_cannot_grow_stops_the_run_and_loses_no_committed_step(project):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    noise = "head -c 20000 /dev/urandom | base64"
    with ModelServer(calc.plays(half=[*[noise] * 30, calc.RIGHT])) as server:
        project.suite(models={"coder": calc.author(server)}, tasks=[calc.task(project)])
        done = subprocess.run(
            [STEPSCOPE, "run", "suite.toml"],
            cwd=project.folder,
            env=project.env,
            preexec_fn=limit_file_size,
            capture_output=True,
            text=True,
        )
        (line,) = done.stderr.splitlines()
        assert done.returncode == 1 and "cannot write to the store" in line
        commands_run = sum(message["role"] == "tool" for message in server.requests[-1].json["messages"])
        assert 0 < commands_run <= project.sql("SELECT count(*) FROM steps")[0][0]
        project.stepscope("verify")

        server.script = calc.plays(half=[calc.RIGHT])
        project.stepscope("resume")
    assert project.sql("SELECT reason FROM attempts ORDER BY rowid") == [("interrupted",), ("done",)]


def test_a_store_on_a_read_only_disk_can_be_read_but_not_run_in(project):
    project.suite(tasks=[calc.task(project, models=["script"], solution=[{"run": calc.RIGHT}])])
    project.run()

    def read_only(*arguments):
        mounted = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", project.folder, project.folder]
        command = [*mounted, "--chdir", project.folder, STEPSCOPE, *arguments]
        return subprocess.run(command, env=project.env, capture_output=True, text=True)

    assert "1/1" in read_only("report").stdout
    assert "sound" in read_only("verify").stdout
    refused = read_only("run", "suite.toml")
    assert refused.returncode == 2 and "read-only" in refused.stderr


def test_two_runs_and_a_watcher_share_one_new_store(project):
    release = threading.Event()

    def script(request):
        release.wait(60)
        return calc.plays(half=[calc.RIGHT])(request)

    with ModelServer(script) as chat:
        project.suite(models={"coder": calc.author(chat)}, tasks=[calc.task(project)])
        engines = [project.start("run", "suite.toml") for _ in range(2)]
        until(lambda: len(chat.requests) == 2)
        watcher = project.start("watch")
        assert watcher.stdout.readline().startswith("Run ")
        release.set()
        for engine in engines:
            project.finish(engine)
        assert "✓ half" in project.finish(watcher).stdout
    assert project.sql("SELECT status FROM runs") == [("finished",), ("finished",)]


@pytest.mark.parametrize(
    "command", ["report", "verify", "resume", "watch", "export", "rm -y a", "replay a", "demo"]
)
def test_a_store_from_a_newer_version_is_refused_and_left_as_it_is(project, command):
    store_run(project.db, [attempt("a", "m")])
    with closing(sqlite3.connect(project.db)) as connection:
        connection.execute(f"PRAGMA user_version = {schema.VERSION + 1}")
    before = project.db.read_bytes()
    with pytest.raises(stepscope.BadInput, match=r"written by a newer stepscope.*upgrade"):
        CliRunner().invoke(cli, [*command.split(), "--db", str(project.db)], catch_exceptions=False)
    assert project.db.read_bytes() == before and list(project.folder.iterdir()) == [project.db]


def test_half_a_store_is_called_damaged(project):
    project.db.write_bytes(OLD.read_bytes()[:50_000])
    with pytest.raises(stepscope.Fault, match="the store is damaged"):
        stepscope.Store(project.db)
