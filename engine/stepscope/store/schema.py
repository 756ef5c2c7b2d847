"""This module holds the store's migrations. A released one is never edited: add another."""

import sqlite3

from stepscope.store import flags

APPLICATION_ID = 0x53747053  # "StpS", in the file's header

MIGRATIONS = {
    1: f"""
        PRAGMA application_id = {APPLICATION_ID};
        PRAGMA user_version = 1;

        CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            run_id TEXT NOT NULL,
            seq INTEGER NOT NULL,
            attempt_id TEXT,
            type TEXT NOT NULL,
            data TEXT NOT NULL,
            UNIQUE (run_id, seq)
        );
        CREATE INDEX events_by_attempt ON events (attempt_id, run_id, seq);
        CREATE INDEX events_by_proof ON events (json_extract(data, '$.key')) WHERE type = 'proved';
        CREATE TRIGGER events_are_never_changed BEFORE UPDATE ON events
        BEGIN SELECT RAISE(ABORT, 'the event log is append-only'); END;
        CREATE TRIGGER events_stay_with_their_run BEFORE DELETE ON events
        WHEN EXISTS (SELECT 1 FROM runs WHERE id = OLD.run_id)
        BEGIN SELECT RAISE(ABORT, 'the event log is append-only'); END;

        CREATE TABLE blobs (sha256 TEXT PRIMARY KEY, data BLOB NOT NULL);
        CREATE TABLE blob_uses (sha256 TEXT, run_id TEXT, PRIMARY KEY (sha256, run_id)) WITHOUT ROWID;

        CREATE TABLE runs (
            id TEXT PRIMARY KEY,
            name TEXT,
            suite TEXT NOT NULL,
            status TEXT NOT NULL,
            detail TEXT NOT NULL DEFAULT '',
            planned INTEGER NOT NULL,
            max_cost REAL,
            pace REAL NOT NULL,
            versions TEXT NOT NULL,
            resolved_suite TEXT NOT NULL,
            started_at REAL NOT NULL,
            ended_at REAL
        );

        CREATE TABLE attempts (
            id TEXT PRIMARY KEY,
            run_id TEXT NOT NULL,
            task TEXT NOT NULL,
            task_group TEXT,
            kind TEXT NOT NULL,
            model TEXT NOT NULL,
            setup TEXT NOT NULL,
            repeat INTEGER NOT NULL,
            scripted INTEGER NOT NULL,
            outcome TEXT,
            reason TEXT,
            detail TEXT NOT NULL,
            score REAL,
            steps INTEGER NOT NULL,
            actions INTEGER NOT NULL,
            step_limit INTEGER,
            blocks INTEGER NOT NULL,
            seconds REAL,
            cost_usd REAL,
            known_cost_usd REAL NOT NULL,
            unknown_costs INTEGER NOT NULL,
            input_tokens INTEGER,
            output_tokens INTEGER,
            model_version TEXT,
            assisted INTEGER NOT NULL,
            first_claim_passed INTEGER,
            opinion TEXT,
            used_skill INTEGER NOT NULL,
            cost_sources TEXT NOT NULL,
            output_sha256 TEXT,
            held INTEGER NOT NULL,
            forked_from TEXT,
            regraded INTEGER NOT NULL,
            first_outcome TEXT,
            first_reason TEXT,
            first_score REAL,
            started_at REAL,
            ended_at REAL,
            last_seq INTEGER NOT NULL
        );
        CREATE INDEX attempts_by_change ON attempts (run_id, last_seq);

        CREATE TABLE steps (
            attempt_id TEXT NOT NULL,
            n INTEGER NOT NULL,
            operation TEXT,
            target TEXT,
            probability REAL,
            probabilities TEXT,
            target_probabilities TEXT,
            text TEXT,
            secret INTEGER,
            decided_by TEXT,
            url TEXT,
            cost_usd REAL,
            input_tokens INTEGER,
            output_tokens INTEGER,
            seconds REAL,
            model_seconds REAL,
            page TEXT,
            screenshot TEXT,
            diff TEXT,
            PRIMARY KEY (attempt_id, n)
        );

        CREATE INDEX steps_with_passwords ON steps (attempt_id) WHERE secret;

        CREATE TABLE verdicts (
            attempt_id TEXT NOT NULL,
            step INTEGER NOT NULL,
            hook TEXT NOT NULL,
            verdict TEXT NOT NULL,
            reason TEXT NOT NULL,
            opinion TEXT,
            fingerprint TEXT
        );
        CREATE INDEX verdicts_by_attempt ON verdicts (attempt_id);

        CREATE TABLE bookmarks (
            attempt_id TEXT NOT NULL,
            step INTEGER NOT NULL,
            note TEXT NOT NULL,
            PRIMARY KEY (attempt_id, step)
        );

        CREATE TABLE commands (
            id INTEGER PRIMARY KEY,
            run_id TEXT NOT NULL,
            attempt_id TEXT,
            command TEXT NOT NULL,
            argument TEXT
        );
    """,
    2: """
        PRAGMA user_version = 2;

        ALTER TABLE attempts ADD COLUMN escalated INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE attempts ADD COLUMN teacher TEXT;
        ALTER TABLE attempts ADD COLUMN imported_from TEXT;
        ALTER TABLE steps ADD COLUMN expected TEXT;
        ALTER TABLE verdicts ADD COLUMN grader_passed INTEGER;
    """,
    3: """
        PRAGMA user_version = 3;

        ALTER TABLE attempts ADD COLUMN grading_seconds REAL;
        ALTER TABLE attempts ADD COLUMN pending_calls INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE attempts ADD COLUMN estimated_cost_usd REAL NOT NULL DEFAULT 0;
        ALTER TABLE attempts ADD COLUMN retry_cause TEXT;
        ALTER TABLE attempts ADD COLUMN answer TEXT;

        ALTER TABLE attempts ADD COLUMN student_reason TEXT;
        UPDATE attempts SET student_reason = (
            SELECT iif(type = 'took_over', json_extract(data, '$.reason'), NULL)
            FROM events INDEXED BY events_by_attempt
            WHERE attempt_id = attempts.id AND run_id = attempts.run_id AND (
                type = 'took_over' OR (type IN ('decided', 'told') AND json_extract(data, '$.by') = 'person')
            ) ORDER BY seq LIMIT 1
        ) WHERE teacher IS NOT NULL AND forked_from IS NULL;

        CREATE INDEX events_with_passwords ON events (attempt_id)
        WHERE type = 'interacted' AND json_extract(data, '$.secret');

        CREATE TABLE flags (
            attempt_id TEXT NOT NULL,
            step INTEGER NOT NULL,
            flag TEXT NOT NULL,
            last_step INTEGER NOT NULL,
            times INTEGER,
            PRIMARY KEY (attempt_id, step, flag)
        );

        CREATE TABLE labels (attempt_id TEXT NOT NULL, label TEXT NOT NULL, "by" TEXT NOT NULL, step INTEGER);
        CREATE UNIQUE INDEX labels_by_attempt ON labels (attempt_id, label, "by", coalesce(step, 0));

        CREATE TABLE label_answers (
            attempt_id TEXT NOT NULL,
            label TEXT NOT NULL,
            "by" TEXT NOT NULL,
            question TEXT NOT NULL,
            answer INTEGER NOT NULL,
            step INTEGER,
            cost_usd REAL,
            PRIMARY KEY (attempt_id, label, "by")
        );

        CREATE TABLE blame_forks (run_id TEXT PRIMARY KEY, attempt_id TEXT NOT NULL);
    """,
}
"""The script that leads to each format, from the one before."""

VERSION = max(MIGRATIONS)


def migrate(db: sqlite3.Connection, found: int) -> None:
    """Bring a store up from the format `found`. One transaction keeps a kill from leaving it half done."""
    scripts = "".join(MIGRATIONS[version] for version in range(found + 1, VERSION + 1))
    with db:
        db.executescript(f"BEGIN; {scripts}")
        if found < 3:
            flags.fill(db)
