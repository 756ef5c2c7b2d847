"""A copy of the store's one file holds everything that has ended, whoever else has the store open."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import stepscope
from stepscope.store import checkpoint, delete_and_copy
from stepscope.store.reader import Logged, StoreReader
from stepscope.store.verify import verify
from stepscope.store.writer import Log
from support.stored import attempt, store_run


def runs_in_a_copy(db):
    with StoreReader(shutil.copyfile(db, db.with_name("copy.db"))) as copy:
        assert not verify(copy).damage
        return [(run.name, run.status) for run in copy.runs()]


@pytest.fixture
def reader(project):
    store_run(project.db, [attempt("a", "m")], "first")
    with closing(sqlite3.connect(project.db)) as connection:
        connection.execute("SELECT count(*) FROM runs").fetchall()
        yield connection


def test_a_finished_run_and_its_removal_are_in_the_main_file(project, reader):
    project.write("items.csv", "text,label\none,a\ntwo,b\n")
    task = {"id": "t", "kind": "classify", "items": "items.csv", "question": "?", "options": ["a", "b"]}
    run = stepscope.run(project.suite(tasks=[task]), db=project.db, models=["majority"], name="second")
    assert runs_in_a_copy(project.db) == [("second", "finished"), ("first", "finished")]
    delete_and_copy.delete(project.db, run.id)
    assert runs_in_a_copy(project.db) == [("first", "finished")]


def test_a_mirrored_run_is_in_the_main_file_while_the_mirror_stays_open(project, reader):
    run_id = store_run(other := project.folder / "other.db", [attempt("a", "m")], "second")
    with StoreReader(other) as source, Log(project.db) as mirror:
        logged = [Logged(*row) for row in source.db.execute("SELECT seq, type, data FROM events")]
        mirror.copy(run_id, logged, [data for (data,) in source.db.execute("SELECT data FROM blobs")])
        assert runs_in_a_copy(project.db)[0] == ("second", "finished")


def test_a_query_that_never_ends_gets_a_warning_and_loses_nothing(project, reader, caplog, monkeypatch):
    monkeypatch.setattr(checkpoint, "_PATIENCE_SECONDS", 0.1)
    unfinished = reader.execute("SELECT * FROM events")
    store_run(project.db, [attempt("a", "m")], "second")
    assert "copy it with `stepscope export`" in caplog.text
    unfinished.close()
    assert project.sql("SELECT count(*) FROM runs") == [(2,)]
