import pytest
from tinydb import operations


def test_push(db):
    db.insert_multiple([{"tags": ["a"]}, {}])
    db.update(operations.push("tags", "b", "a"))
    assert db.all() == [{"tags": ["a", "b", "a"]}, {"tags": ["b", "a"]}]


def test_pull(db):
    db.insert_multiple([{"tags": ["a", "a", "b", "c", "a"]}, {"n": 1}])
    db.update(operations.pull("tags", "a", "c", "z"))
    assert db.all() == [{"tags": ["b"]}, {"n": 1}]


def test_paths(db):
    db.insert({"a": {"n": 1}})
    db.update(operations.push("a.b.tags", "x", "y"))
    db.update(operations.pull("a.b.tags", "x"))
    db.update(operations.pull("c.tags", "x"))
    assert db.all() == [{"a": {"n": 1, "b": {"tags": ["y"]}}}]


def test_not_a_list(db):
    db.insert({"text": "abc", "nothing": None, "nested": {"abc": 1}})
    for operation in (operations.push, operations.pull):
        for field in ("text", "nothing", "nested"):
            transform = operation(field, "a")
            with pytest.raises(TypeError):
                db.update(transform)


def test_copies(db):
    db.insert_multiple([{}, {}])
    note = {"seen": []}
    db.update(operations.push("notes", note))
    note["seen"].append("caller")
    db.update(lambda document: document["notes"][0]["seen"].append("first"), doc_ids=[1])
    assert db.all() == [{"notes": [{"seen": ["first"]}]}, {"notes": [{"seen": []}]}]
