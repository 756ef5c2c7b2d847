import pytest
from tinydb import where

ALL = where("name").exists()


@pytest.fixture
def people(db):
    db.insert_multiple({"name": name, "age": age} for name, age in zip("abcd", (30, 20, 30, 0), strict=True))
    return db


def names(documents):
    return "".join(document["name"] for document in documents)


def test_order(people):
    assert names(people.search(ALL, order_by="age")) == "dbac"
    assert names(people.search(ALL, order_by="age", descending=True)) == "acbd"


def test_missing(people):
    people.insert({"name": "e"})
    people.update({"age": None}, where("name") == "a")
    assert names(people.search(ALL, order_by="age")) == "dbcae"
    assert names(people.search(ALL, order_by="age", descending=True)) == "cbdae"


def test_slice(people):
    assert names(people.search(ALL, order_by="age", offset=1, limit=2)) == "ba"
    assert names(people.search(ALL, offset=3)) == "d"
    assert people.search(ALL, limit=0) == []


def test_negative(people):
    people.search(ALL)
    for argument in ("limit", "offset"):
        with pytest.raises(ValueError):
            people.search(ALL, **{argument: -1})


def test_independent(people):
    assert names(people.search(ALL, order_by="age", limit=1)) == "d"
    assert names(people.search(ALL)) == "abcd"
    assert names(people.search(ALL, order_by="age", limit=2)) == "db"
    assert names(people.search(ALL)) == "abcd"
