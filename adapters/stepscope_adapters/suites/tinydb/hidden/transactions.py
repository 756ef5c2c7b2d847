from contextlib import contextmanager

import pytest
from tinydb import where


class Abort(Exception):
    pass


@contextmanager
def aborted(db):
    with pytest.raises(Abort), db.transaction():
        yield
        raise Abort


def test_commit(db):
    with db.transaction():
        db.insert({"n": 1})
        assert db.all() == [{"n": 1}]
    assert db.all() == [{"n": 1}]


def test_rollback(db):
    with aborted(db):
        db.insert({"n": 0})
    assert db.all() == []
    db.insert({"tags": ["old"]})
    db.table("kept").insert({"n": 1})
    with aborted(db):
        db.update(lambda document: document["tags"].append("new"))
        db.drop_table("kept")
        db.table("added").insert({"n": 2})
    assert db.all() == [{"tags": ["old"]}]
    assert db.table("kept").all() == [{"n": 1}]
    assert "added" not in db.tables()


def test_search(db):
    table = db.table("t")
    table.insert({"n": 1})
    with aborted(db):
        table.insert({"n": 1})
        assert len(table.search(where("n") == 1)) == 2
    assert len(table.search(where("n") == 1)) == 1


def test_ids(db):
    db.insert_multiple([{"n": 1}, {"n": 2}])
    with aborted(db):
        db.truncate()
        db.insert({"n": 3})
    assert db.insert({"n": 4}) == 3


def test_nested(db):
    with db.transaction():
        db.insert({"n": 1})
        with aborted(db):
            db.insert({"n": 2})
    with aborted(db), db.transaction():
        db.insert({"n": 3})
    assert db.all() == [{"n": 1}]
