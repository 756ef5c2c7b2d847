"""Opening and stepping in a store of 1,000,000 steps, beside one of 1,000.

The big stores take 4 GB. They are built once, in the folder for temporary files, and kept there.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import staging
from benchmarks.figure import Figure
from benchmarks.terminal import terminal
from stepscope.data import sha256
from stepscope.log import events as ev
from stepscope.log.outcomes import RunStatus
from stepscope.store import schema
from stepscope.store.editor import StoreEditor
from stepscope.store.writer import Log
from support.project import STEPSCOPE

STEPS = 10
SMALL, SHAPES = (1, 100), {"one run": (1, 100_000), "10,000 runs": (10_000, 10)}
"""Runs, and attempts in each."""
_TRIES = 2
_MODEL, _TASK, _ATTEMPT = "@model@", "@task@", "@attempt@"

# A process of its own, since a child's peak memory starts at its parent's.
_METER = """
import json, resource, subprocess, sys
subprocess.run(sys.argv[2:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
json.dump([used.ru_utime + used.ru_stime, used.ru_maxrss / 1024], open(sys.argv[1], "w"))
"""


def _id(number):
    return f"{number:012x}"


def _copy(connection, table, count, changes, where="1"):
    """Each row of the template `count` times, with `n_` counting the copies."""
    columns = [row[1] for row in connection.execute(f"PRAGMA template.table_info({table})")]
    connection.execute(
        f"WITH RECURSIVE copies (n_) AS (SELECT 0 UNION ALL SELECT n_ + 1 FROM copies WHERE n_ + 1 < {count})"
        f" INSERT INTO main.{table} ({', '.join(columns)})"
        f" SELECT {', '.join(changes.get(column, column) for column in columns)}"
        f" FROM copies CROSS JOIN template.{table} WHERE {where}"
    )


def _build(db, runs, attempts):
    """The real writer logs one attempt, and SQL copies it."""
    with tempfile.TemporaryDirectory(dir=db.parent) as folder:
        template, draft = Path(folder, "template.db"), Path(folder, "draft.db")
        planned = staging.place(0).model_copy(update={"task": _TASK, "model": _MODEL})
        events = list(staging.attempt(_ATTEMPT, planned, STEPS))
        with Log(template) as log:
            log.append("run", [staging.run_start(attempts), *events, ev.RunEnded(status=RunStatus.FINISHED)])
        with StoreEditor(draft, create=True):
            pass
        run, attempt = f"printf('%08x', n_ / {attempts})", "printf('%012x', n_)"
        task, model = f"'task-' || (n_ % {attempts} / 2)", "'m' || (n_ % 2)"
        each_run, before = "printf('%08x', n_)", f"n_ % {attempts} * {len(events)}"
        data = f"replace(replace(data, '{_ATTEMPT}', {attempt}), '{_TASK}', {task})"
        data = f"replace({data}, '{_MODEL}', {model})"
        last = f"iif(seq = 1, 1, {attempts * len(events) + 2})"
        with closing(sqlite3.connect(draft)) as to:
            to.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            to.execute("ATTACH ? AS template", [str(template)])
            _copy(to, "blobs", 1, {})
            _copy(to, "runs", runs, {"id": each_run})
            _copy(to, "blob_uses", runs, {"run_id": each_run})
            _copy(to, "events", runs, {"id": "NULL", "run_id": each_run, "seq": last}, "attempt_id IS NULL")
            own = {"id": "NULL", "run_id": run, "attempt_id": attempt, "seq": f"seq + {before}", "data": data}
            _copy(to, "events", runs * attempts, own, "attempt_id IS NOT NULL")
            own = {
                "id": attempt,
                "run_id": run,
                "task": task,
                "model": model,
                "last_seq": f"last_seq + {before}",
            }
            _copy(to, "attempts", runs * attempts, own)
            _copy(to, "steps", runs * attempts, {"attempt_id": attempt})
            to.commit()
            to.execute("PRAGMA main.journal_mode = WAL")
        draft.rename(db)


def store(runs, attempts):
    made_by = sha256(Path(staging.__file__).read_bytes() + schema.MIGRATIONS[schema.VERSION].encode())[:8]
    db = Path(tempfile.gettempdir(), "stepscope-bench", f"{runs}x{attempts}-{schema.VERSION}-{made_by}.db")
    if not db.exists():
        db.parent.mkdir(exist_ok=True)
        _build(db, runs, attempts)
    return db


def _visit(command, runs, attempts):
    """CPU seconds and peak MB, from the start to the exit, with whatever is printed on leaving."""
    first = (runs - 1) * attempts + (attempts // 2 if command == "replay" else 0)
    words = {"replay": ["replay", _id(first)], "watch": ["watch"], "list of runs": []}[command]
    with tempfile.NamedTemporaryFile("r") as spent:
        metered = [sys.executable, "-S", "-c", _METER, spent.name]
        with terminal(*metered, STEPSCOPE, *words, "--db", store(runs, attempts)) as screen:
            if not words:
                screen.press("", "FINISHED")
            screen.press("" if words else "\r", _id(first))
            for number in range(first + 1, first + 4):
                screen.press("j", _id(number))
                for n in range(1, STEPS):
                    screen.press("g" if n == 1 else "l", f"shelf-{n}/")
            screen.quit()
        return json.load(spent)


def measure():
    figures = []
    for command in ("replay", "watch", "list of runs"):
        shapes = [SMALL, *SHAPES.values()]
        tries = [[_visit(command, *shape) for shape in shapes] for _ in range(_TRIES)]
        small, *big = (min(visits) for visits in zip(*tries, strict=True))
        for name, (seconds, megabytes) in zip(SHAPES, big, strict=True):
            title = f"{command}, 1,000,000 steps in {name} / 1,000 steps"
            figures.append(Figure(f"{title}: CPU time", seconds, "s", small[0], 1.5))
            figures.append(Figure(f"{title}: memory", megabytes, "MB", small[1], 1.5))
    return figures
