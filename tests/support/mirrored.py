"""What a mirror must have in common with the engine's store."""

from stepscope.store.reader import StoreReader
from stepscope.store.verify import verify

_OF_ATTEMPTS = "attempt_id IN (SELECT id FROM attempts WHERE run_id = ?)"
_QUERIES = {
    "events": "SELECT seq, attempt_id, type, data FROM events WHERE run_id = ? ORDER BY id",
    "blobs": "SELECT sha256, data FROM blobs JOIN blob_uses USING (sha256) WHERE run_id = ? ORDER BY sha256",
    "runs": "SELECT * FROM runs WHERE id = ?",
    "attempts": "SELECT * FROM attempts WHERE run_id = ? ORDER BY id",
    "steps": f"SELECT * FROM steps WHERE {_OF_ATTEMPTS} ORDER BY attempt_id, n",
    "verdicts": f"SELECT * FROM verdicts WHERE {_OF_ATTEMPTS} ORDER BY rowid",
}


def differences(engine_db, watcher_db, run_id):
    """The tables in which the run differs, and any damage to the watcher's store."""
    with StoreReader(engine_db) as engine, StoreReader(watcher_db) as watcher:
        assert engine.last_seq(run_id)
        return verify(watcher).damage + [
            table
            for table, sql in _QUERIES.items()
            if engine.db.execute(sql, [run_id]).fetchall() != watcher.db.execute(sql, [run_id]).fetchall()
        ]
