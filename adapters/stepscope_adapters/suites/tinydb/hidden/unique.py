import pytest
import tinydb
from tinydb import where
from tinydb.operations import set as set_field


@pytest.fixture
def users(db):
    table = db.table("users", unique=["email", "badge"])
    table.insert_multiple({"email": name, "badge": badge, "team": 1} for badge, name in enumerate("abc"))
    return table


def refused():
    return pytest.raises(tinydb.DuplicateKeyError)


def test_insert(users):
    assert issubclass(tinydb.DuplicateKeyError, ValueError)
    for document in ({"email": "a", "badge": 7}, {"email": "z", "badge": 1}):
        with refused():
            users.insert(document)
    users.insert({"email": "z", "badge": 7, "team": 1})


def test_insert_multiple(users):
    for emails in ("xa", "yy"):
        with refused():
            users.insert_multiple({"email": email} for email in emails)


def test_update(users):
    second = where("badge") == 1
    users.update({"email": "b", "team": 2}, second)
    with refused():
        users.update({"email": "a"}, second)
    with refused():
        users.update(set_field("email", "a"), doc_ids=[2])
    with refused():
        users.update_multiple([({"email": "a"}, second)])
    with refused():
        users.upsert({"email": "a"}, second)


def test_update_many(users):
    with refused():
        users.update({"email": "new"}, where("team") == 1)
    with refused():
        users.update(set_field("badge", 99), doc_ids=[1, 2])


def test_unchanged(users):
    before = [dict(document) for document in users]
    with refused():
        users.insert_multiple([{"email": "x"}, {"email": "a"}])
    with refused():
        users.update_multiple([({"team": 2}, where("badge") == 0), ({"email": "a"}, where("badge") == 2)])
    assert users.all() == before


def test_missing(users):
    users.insert_multiple([{"team": 3}, {"team": 3}, {"email": None}, {"email": None}])
    assert len(users) == 7
    with refused():
        users.insert({"email": None, "badge": 0})
