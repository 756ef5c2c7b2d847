"""Asks an app's data whether a task is done. The exit status is 0 if it is, and 1 if it is not.

check.py sql DATABASE QUERY EXPECTED [PARAMETER...]    the rows, as "a, b; c, d"
check.py saved JSON                                     what the page has saved
check.py saved_as_in_row COLUMN                         the same, with a value from the task's row
"""

import json
import os
import sqlite3
import sys
from pathlib import Path

STATE = Path(os.environ["STATE"])


def sql(database, query, expected, *parameters):
    rows = sqlite3.connect(f"{(STATE / database).as_uri()}?mode=ro", uri=True).execute(query, parameters)
    return expected, "; ".join(", ".join(map(str, row)) for row in rows)


def saved(expected):
    file = STATE / "saved.json"
    return json.loads(expected), json.loads(file.read_text()) if file.exists() else None


def saved_as_in_row(column):
    return saved(json.dumps({column: json.loads(os.environ["ROW"])[column]}))


try:
    expected, found = {"sql": sql, "saved": saved, "saved_as_in_row": saved_as_in_row}[sys.argv[1]](
        *sys.argv[2:]
    )
except (
    Exception
) as error:  # Python's own status for a crash is 1, which would fail the model for our mistake.
    print(repr(error), file=sys.stderr)
    sys.exit(2)
print(f"expected {expected!r}, and found {found!r}")
sys.exit(expected != found)
