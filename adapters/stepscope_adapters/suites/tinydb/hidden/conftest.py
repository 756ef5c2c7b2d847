import pytest
from tinydb import TinyDB
from tinydb.storages import MemoryStorage


# Memory storage hands out the very objects that it stores, so it shows faults that a file hides.
@pytest.fixture(params=["memory", "json"])
def db(request, tmp_path):
    opened = TinyDB(storage=MemoryStorage) if request.param == "memory" else TinyDB(tmp_path / "db.json")
    with opened:
        yield opened
