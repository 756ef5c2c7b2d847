"""This module serves a live run's log to remote watchers, with passwords masked."""

import sqlite3

from stepscope.store.masked_log import MaskedLog
from stepscope.store.reader import Logged, StoreReader


class MaskedCopy:
    """`MaskedCopy` is a run's masked log, readable from any event on.

    It keeps only what differs from the store, in a temporary file.
    """

    def __init__(self, store: StoreReader, run_id: str) -> None:
        self._store, self._run_id = store, run_id
        self._log = MaskedLog(store, run_id, live=True)
        self._changed = sqlite3.connect("", isolation_level=None)
        self._changed.execute("CREATE TABLE events (seq INTEGER PRIMARY KEY, data TEXT)")
        self._changed.execute("CREATE TABLE blobs (sha256 TEXT PRIMARY KEY, data BLOB)")

    def close(self) -> None:
        self._changed.close()

    def logged(self, after: int, limit: int) -> list[Logged]:
        self._mask_up_to(after + limit)
        if (ready := min(limit, self._log.seq - after)) <= 0:
            return []
        sql = "SELECT seq, data FROM events WHERE seq > ? AND seq <= ?"
        changed = dict(self._changed.execute(sql, [after, after + ready]).fetchall())
        stored = self._store.logged(self._run_id, after, ready)
        return [event._replace(data=changed.get(event.seq, event.data)) for event in stored]

    def unmasked(self, seq: int) -> list[Logged]:
        """Return one event unmasked, if it exists. It is for comparing, and never to be sent."""
        return self._store.logged(self._run_id, seq - 1, 1)

    def piece(self, name: str, offset: int, most: int) -> tuple[bytes, int]:
        """A piece of a blob, and the size of the whole. What is not of this run reads as empty."""
        stored = "SELECT blobs.rowid FROM blobs JOIN blob_uses USING (sha256) WHERE sha256 = ? AND run_id = ?"
        for connection, sql, values in (
            (self._changed, "SELECT rowid FROM blobs WHERE sha256 = ?", [name]),
            (self._store.db.conn, stored, [name, self._run_id]),
        ):
            if rows := connection.execute(sql, values).fetchall():
                with connection.blobopen("blobs", "data", rows[0][0], readonly=True) as blob:
                    blob.seek(min(offset, len(blob)))
                    return blob.read(most), len(blob)
        return b"", 0

    def _mask_up_to(self, seq: int) -> None:
        events = self._log.read()
        while self._log.seq < seq and (masked := next(events, None)):
            if masked.changed:
                row = masked.logged.seq, masked.logged.data
                self._changed.execute("INSERT INTO events VALUES (?, ?)", row)
                self._changed.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", masked.blobs.items())
