"""An event whose type is not built in is kept whole, and breaks nothing that reads the log."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from stepscope.log import events as ev
from stepscope.masking.passwords import MASK
from stepscope.store import delete_and_copy
from stepscope.store.reader import StoreReader
from stepscope.store.verify import verify
from support.logins import PASSWORD, leaks, login
from support.manual import CHECKOUT
from support.mirrored import differences
from support.stored import store_run, with_unknown_events


def test_it_is_read_with_all_its_fields_and_exported_byte_for_byte(tmp_path):
    db, copy, events = tmp_path / "own.db", tmp_path / "copy.db", with_unknown_events()
    run_id = store_run(db, [events])
    with StoreReader(db) as store:
        view = store.view(events[0].attempt_id)
        (mine,), (later,) = view.steps[0].unknown_events, view.unknown_events
        assert (mine.type, mine.fields["said"], mine.fields["more"]["n"]) == ("mine", "hello", [1, None])
        assert store.read(mine.fields["more"]["notes"]) == b"notes: hello"
        assert (later.type, view.summary.seconds) == ("later", 1)
        assert store.run_events(run_id)[1].fields == {"weather": "rain"}
        assert verify(store).damage == []
    delete_and_copy.export(db, run_id, copy)
    assert differences(db, copy, run_id) == []


def test_verify_misses_its_blob(tmp_path):
    store_run(db := tmp_path / "own.db", [with_unknown_events()])
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("DELETE FROM blobs WHERE data = ?", [b"notes: hello"])
    with StoreReader(db) as store:
        assert "of its mine event, is missing" in verify(store).damage[0]


def test_a_password_in_it_is_masked_in_an_export(tmp_path):
    db, copy, events = tmp_path / "own.db", tmp_path / "copy.db", with_unknown_events(PASSWORD)
    delete_and_copy.export(db, store_run(db, [login(), events]), copy)
    assert leaks(copy) == []
    with StoreReader(copy) as store:
        (mine,) = store.view(events[0].attempt_id).steps[0].unknown_events
        assert (mine.fields["said"], mine.fields["more"]["n"]) == (MASK, [1, None])
        assert store.read(mine.fields["more"]["notes"]).decode() == f"notes: {MASK}"
        assert verify(store).damage == []


@pytest.mark.parametrize("version", [1, 2])
def test_a_migration_keeps_it(tmp_path, version):
    db = shutil.copyfile(CHECKOUT / f"tests/engine/store/fixtures/version-{version}.db", tmp_path / "old.db")
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(
            "INSERT INTO events (run_id, seq, type, data) SELECT run_id, max(seq) + 1, 'mine', ? FROM events",
            [data := '{"at": 1.5, "weather": "rain"}'],
        )
    with StoreReader(db) as store:
        assert verify(store).damage == []
        assert store.db.execute("SELECT data FROM events WHERE type = 'mine'").fetchall() == [(data,)]


@pytest.mark.parametrize("data", ["[]", "{", '{"attempt_id": "a", "step": "first"}'])
def test_a_damaged_one_is_still_refused(data):
    with pytest.raises(ValueError):
        ev.parse("mine", data)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"type": "decided"}, "must be a new name"),
        ({"type": "Two Words"}, "must be a new name"),
        ({}, "needs a name for the log"),
        ({"type": "mine", "__annotations__": {"step": int}}, "stepscope fills in this field"),
    ],
)
def test_a_custom_event_that_would_be_misread_is_refused_where_it_is_defined(body, cause):
    with pytest.raises(TypeError, match=cause):
        type("Mine", (ev.CustomEvent,), {"__module__": __name__, **body})
