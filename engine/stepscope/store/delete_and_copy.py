"""This module deletes a whole run, or copies it into a store of its own."""

import os
import tempfile
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from stepscope.errors import BadInput, Fault
from stepscope.log import events as ev
from stepscope.store import blame_forks, labels, search_index
from stepscope.store.checkpoint import checkpoint
from stepscope.store.editor import StoreEditor
from stepscope.store.locks import RunLock
from stepscope.store.masked_log import MaskedLog
from stepscope.store.reader import StoreReader
from stepscope.store.verify import blobs_in, verify
from stepscope.store.writer import Log

_OF_ITS_ATTEMPTS = "attempt_id IN (SELECT id FROM {0}.attempts WHERE run_id = :run)"

# These select a run's rows in each table. They are in the order of deletion, since the log may only go once
# its run has.
_ROWS = {
    "steps": _OF_ITS_ATTEMPTS,
    "verdicts": _OF_ITS_ATTEMPTS,
    "flags": _OF_ITS_ATTEMPTS,
    "bookmarks": _OF_ITS_ATTEMPTS,
    "labels": _OF_ITS_ATTEMPTS,
    "label_answers": _OF_ITS_ATTEMPTS,
    "attempts": "run_id = :run",
    "runs": "id = :run",
    "events": "run_id = :run",
    "blob_uses": "run_id = :run",
}
_ITS_BLOBS = "sha256 IN (SELECT sha256 FROM {0}.blob_uses WHERE run_id = :run)"
_EVENTS_AT_ONCE = 200


def delete(db: Path, run_id: str) -> None:
    """Blobs that another run also uses stay, and its blame forks go too. A live run is refused."""
    with StoreEditor(db) as store, closing(RunLock.take(db, run_id)):
        for fork in blame_forks.of_run(store, run_id):
            delete(db, fork)
        connection, run = store.db, {"run": run_id}
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            shared = "SELECT 1 FROM blob_uses WHERE blob_uses.sha256 = blobs.sha256 AND run_id != :run"
            connection.execute(
                f"DELETE FROM blobs WHERE {_ITS_BLOBS.format('main')} AND NOT EXISTS ({shared})", run
            )
            for table, where in {
                **_ROWS,
                "commands": "run_id = :run",
                "blame_forks": "run_id = :run",
            }.items():
                connection.execute(f"DELETE FROM {table} WHERE {where.format('main')}", run)
            search_index.drop(connection)
        checkpoint(connection, db)


def export(db: Path, run_id: str, target: Path) -> None:
    """Write one run, and nothing of any other, as a new store. Passwords are masked in it."""
    if target.exists():
        raise BadInput(f"{target}: already exists, and is left as it is; name a new file")
    if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise BadInput(f"{target}: there is no folder {target.parent} to write in")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder, StoreReader(db) as store:
        draft = Path(folder, "store")
        masked = MaskedLog(store, run_id)
        with Log(draft) as new:
            if masked.needed:
                _copy_masked(store, run_id, masked, new)
            new.db.execute("PRAGMA journal_mode = DELETE").fetchall()  # one file, to be passed around
        connection = store.db
        connection.execute("ATTACH ? AS new", [draft.resolve().as_uri()])
        connection.execute("BEGIN")
        with connection:
            tables = {} if masked.needed else {**_ROWS, "blobs": _ITS_BLOBS}
            for table, where in tables.items():
                order = "" if table == "blob_uses" else " ORDER BY rowid"
                rows = f"SELECT * FROM main.{table} WHERE {where.format('main')}{order}"
                connection.execute(f"INSERT INTO new.{table} {rows}", {"run": run_id})
        connection.execute("VACUUM new")
        connection.execute("DETACH new")
        with StoreReader(draft) as copy:
            if damage := verify(copy).damage:
                raise Fault(f"{db}: is damaged, so nothing was exported: {damage[0]}")
        draft.rename(target)


def _copy_masked(store: StoreReader, run_id: str, masked: MaskedLog, new: Log) -> None:
    """The tables are made from the masked log, so that the copy verifies."""
    events = masked.read()
    while batch := list(islice(events, _EVENTS_AT_ONCE)):
        blobs = (
            event.blobs[blob.sha256] if blob.sha256 in event.blobs else store.read(blob)
            for event in batch
            for blob in blobs_in(ev.parse(event.logged.type, event.logged.data))
        )
        new.copy(run_id, [event.logged for event in batch], blobs)
    for (attempt_id, step), note in store.bookmarks(run_id).items():
        new.bookmark(attempt_id, step, masked.passwords.masked(note))
    mask = masked.passwords.masked
    for label in chain.from_iterable(labels.of_run(store, run_id).values()):
        labels.add(new, label._replace(label=mask(label.label)))
    for given in labels.answers(store, run_id):
        labels.add_answer(new, given._replace(label=mask(given.label), question=mask(given.question)))
