import sqlite3
from contextlib import closing

import pytest

from stepscope.errors import BadInput, Fault
from stepscope.log import events as ev
from stepscope.store import delete_and_copy, schema
from stepscope.store.locks import RunLock
from stepscope.store.reader import StoreReader
from stepscope.store.verify import verify
from stepscope.store.writer import Log
from support.stored import attempt, store_run


@pytest.fixture
def db(tmp_path):
    return tmp_path / "odd ?#% name.db"


def execute(db, sql):
    with closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(sql).fetchall()


def damage(db):
    with StoreReader(db) as store:
        return verify(store).damage


def test_a_new_store_is_wal_at_the_current_version(db):
    store_run(db, [attempt("a", "m")])
    assert execute(db, "PRAGMA journal_mode") == [("wal",)]
    assert execute(db, "PRAGMA user_version") == [(schema.VERSION,)]


@pytest.mark.parametrize("sql", ["UPDATE events SET data = '{}'", "DELETE FROM events"])
def test_the_log_is_append_only(db, sql):
    store_run(db, [attempt("a", "m")])
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        execute(db, sql)


def test_a_second_start_is_refused_and_its_whole_batch_with_it(db):
    first, second = attempt("a", "m"), attempt("b", "m")
    run_id = store_run(db, [first])
    with Log(db) as log:
        with pytest.raises(Fault, match="already started"):
            log.append(run_id, [*second, first[0]])
        with pytest.raises(Fault, match="not running"):
            log.append(run_id, [first[-1]])
        assert [summary.task for summary in log.attempts(run_id)] == ["a"]
    assert damage(db) == []


def test_a_run_is_live_only_while_its_lock_is_held(db):
    run_id = store_run(db, [attempt("a", "m")])
    with Log(db) as log:
        with closing(RunLock.take(db, run_id)):
            log.append(run_id, [ev.RunResumed(versions={})])
            assert log.run().live
            with pytest.raises(BadInput, match="still running"):
                delete_and_copy.delete(db, run_id)
        assert log.run().status == "interrupted"


def test_a_store_from_a_newer_version_is_refused(db):
    store_run(db, [attempt("a", "m")])
    execute(db, "PRAGMA user_version = 99")
    with pytest.raises(BadInput, match="newer stepscope"):
        StoreReader(db)


def test_runs_are_found_by_prefix_or_name_and_a_wrong_id_lists_near_ones(db):
    first, latest = store_run(db, [attempt("a", "m")], name="before"), store_run(db, [attempt("a", "m")])
    with StoreReader(db) as store:
        assert [store.run(given).id for given in (None, first[:6], "before")] == [latest, first, first]
        for wrong, hint in (f"{first[:4]}x", f"near: .*{first}"), ("befoer", "near: before"), ("%", "latest"):
            with pytest.raises(BadInput, match=hint):
                store.run(wrong)


def test_equal_content_is_stored_once(db):
    store_run(db, [attempt("a", "m"), attempt("a", "n")])
    assert execute(db, "SELECT count(*) FROM blobs WHERE data = CAST('about a' AS BLOB)") == [(1,)]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        (
            "UPDATE blobs SET data = CAST('about c' AS BLOB) WHERE data = CAST('about b' AS BLOB)",
            "match its hash",
        ),
        ("DELETE FROM blobs WHERE data = CAST('about b' AS BLOB)", "is missing"),
        ("UPDATE attempts SET outcome = 'passed' WHERE task = 'b'", "attempts.outcome is 'passed'"),
        ("DELETE FROM attempts WHERE task = 'b'", "attempts has 0 rows"),
        ("UPDATE steps SET cost_usd = 0 WHERE cost_usd = 2", "steps.cost_usd"),
        (
            "INSERT INTO verdicts (attempt_id, step, hook, verdict, reason)"
            " SELECT id, 1, 'tests', 'allow', '' FROM attempts WHERE task = 'b'",
            "verdicts",
        ),
    ],
)
def test_verify_names_the_damaged_attempt_and_no_other(db, sql, cause):
    damaged = attempt("b", "m", "stuck", cost=2)
    store_run(db, [attempt("a", "m"), damaged])
    assert damage(db) == []
    execute(db, sql)
    (found,) = damage(db)
    assert damaged[0].attempt_id in found and cause in found


def test_deleting_a_run_keeps_what_another_run_shares(db):
    doomed = store_run(db, [attempt("shared", "m"), attempt("its own", "m")])
    kept = store_run(db, [attempt("shared", "m")])
    delete_and_copy.delete(db, doomed)
    assert execute(db, "SELECT DISTINCT run_id FROM events") == [(kept,)]
    assert b"its own" not in db.read_bytes()
    assert damage(db) == []


def test_an_export_holds_one_whole_run(db, tmp_path):
    store_run(db, [attempt("private", "m")])
    wanted, target = store_run(db, [attempt("public", "m")]), tmp_path / "one.db"
    delete_and_copy.export(db, wanted, target)

    assert execute(target, "SELECT run_id, task FROM attempts") == [(wanted, "public")]
    assert b"private" not in target.read_bytes()
    assert damage(target) == []
    with pytest.raises(BadInput, match="already exists"):
        delete_and_copy.export(db, wanted, target)
