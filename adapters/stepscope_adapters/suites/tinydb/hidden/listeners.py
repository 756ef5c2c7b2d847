import pytest
from tinydb import where


@pytest.fixture
def table(db):
    filled = db.table("t")
    filled.insert_multiple([{"tags": []}, {"tags": ["a"]}])
    return filled


@pytest.fixture
def heard(table):
    calls = []
    table.on_change(lambda event, doc_ids: calls.append((event, doc_ids)))
    return calls


def test_events(table, heard):
    table.insert_multiple([{"n": 1}, {"n": 2}])
    table.update({"n": 5}, doc_ids=[4, 3])
    table.upsert({"n": 6}, where("n") == 6)
    table.remove(doc_ids=[1])
    table.truncate()
    assert heard == [
        ("insert", [3, 4]),
        ("update", [3, 4]),
        ("insert", [5]),
        ("remove", [1]),
        ("remove", [2, 3, 4, 5]),
    ]


def test_real_changes(table, heard):
    table.remove(where("n") == 1)
    table.update(lambda document: document["tags"].append("b"), doc_ids=[2])
    table.update({"tags": ["a", "b"]})
    assert heard == [("update", [2]), ("update", [1])]


def test_after_write(table):
    counts, query = [], where("n") == 1
    assert table.search(query) == []
    table.on_change(lambda event, doc_ids: counts.append(len(table.search(query))))
    table.insert({"n": 1})
    assert counts == [1]


def test_stop(table):
    calls = []

    def once(event, doc_ids):
        calls.append("once")
        stop()

    stop = table.on_change(once)
    table.on_change(lambda event, doc_ids: calls.append("always"))
    table.insert({})
    stop()
    table.insert({})
    assert sorted(calls) == ["always", "always", "once"]


def test_failing(table):
    calls = []

    def fail(event, doc_ids):
        calls.append("fail")
        raise LookupError

    table.on_change(fail)
    table.on_change(lambda event, doc_ids: calls.append("next"))
    with pytest.raises(LookupError):
        table.insert({})
    assert (calls, len(table)) == (["fail", "next"], 3)
