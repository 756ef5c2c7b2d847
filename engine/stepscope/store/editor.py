"""Writes what stands beside the log: commands to a run's engine, and bookmarks."""

from pathlib import Path

from stepscope.attempt.steering import SteeringCommand
from stepscope.store.reader import StoreReader


class StoreEditor(StoreReader):
    """An editor is a reader that may also steer runs and keep bookmarks. Only `Log` appends events."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        super().__init__(path, write=True, create=create)

    def send(self, run_id: str, *commands: SteeringCommand) -> None:
        """Ask something of the run's engine, from any process. It gets these together."""
        with self.db.atomic():
            self.db.conn.executemany(
                "INSERT INTO commands (run_id, attempt_id, command, argument) VALUES (?, ?, ?, ?)",
                [(run_id, sent.attempt_id, sent.name, sent.model_dump_json()) for sent in commands],
            )

    def ask_to_stop(self, run_id: str) -> None:
        self.send(run_id, SteeringCommand(name="stop"))

    def clear_commands(self, run_id: str) -> None:
        self.db.execute("DELETE FROM commands WHERE run_id = ?", [run_id])

    def bookmark(self, attempt_id: str, step: int, note: str | None) -> None:
        """Set a step's bookmark. A note of None removes it."""
        if note is None:
            self.db.execute("DELETE FROM bookmarks WHERE attempt_id = ? AND step = ?", [attempt_id, step])
        else:
            self.db.execute("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?)", [attempt_id, step, note])
