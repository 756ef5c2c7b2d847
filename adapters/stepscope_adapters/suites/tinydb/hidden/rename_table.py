import pytest
from tinydb import where


@pytest.fixture(autouse=True)
def tables(db):
    db.table("old").insert_multiple([{"n": 1}, {"n": 2}, {"n": 3}])
    db.table("old").remove(doc_ids=[1])
    db.table("other").insert({"n": 9})


def test_moves(db):
    db.rename_table("old", "new")
    assert db.tables() == {"new", "other"}
    assert {document.doc_id: document["n"] for document in db.table("new")} == {2: 2, 3: 3}


def test_unknown(db):
    with pytest.raises(KeyError):
        db.rename_table("absent", "new")


def test_taken(db):
    with pytest.raises(ValueError):
        db.rename_table("old", "other")
    assert (len(db.table("old")), len(db.table("other"))) == (2, 1)
    db.rename_table("old", "other", overwrite=True)
    assert db.table("other").all() == [{"n": 2}, {"n": 3}]


def test_same_name(db):
    db.rename_table("old", "old")
    db.rename_table("old", "old", overwrite=True)
    assert db.table("old").all() == [{"n": 2}, {"n": 3}]


def test_held_tables(db):
    old, other, positive = db.table("old"), db.table("other"), where("n") > 0
    assert (old.count(positive), other.count(positive)) == (2, 1)
    db.rename_table("old", "other", overwrite=True)
    assert (old.search(positive), other.search(positive)) == ([], [{"n": 2}, {"n": 3}])
    assert other.insert({"n": 4}) == 4
