"""Only `store/` holds SQL or touches a connection, and a reader cannot write."""

import ast
import re
from pathlib import Path

import pytest

from stepscope.store.reader import StoreReader

ROOT = Path(__file__).parents[3]
STORE = ROOT / "engine/stepscope/store"
SQL = re.compile(
    r"\b(SELECT .+ FROM|INSERT (OR \w+ )?INTO|DELETE FROM|UPDATE \w+ SET|PRAGMA \w+)\b", re.DOTALL
)
WRITES = re.compile(r"\b(INSERT|DELETE|UPDATE|REPLACE|DROP)\b")


def uses_of_sql(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Constant(value=str(text)) if SQL.search(text):
                yield text
            case ast.Attribute(attr="execute", value=ast.Attribute(attr="db")):
                yield ast.unparse(node)
            case ast.Attribute(attr="db" | "records" | "summaries" | "_rows", value=owner):
                if ast.unparse(owner).endswith(("store", "log")):
                    yield ast.unparse(node)
            case ast.alias(name="sqlite3") | ast.ImportFrom(module="sqlite3"):
                yield ast.unparse(node)


def test_no_other_folder_holds_sql():
    files = [path for folder in ("engine", "adapters", "tui") for path in (ROOT / folder).rglob("*.py")]
    outside = [path for path in files if STORE not in path.parents and "suites" not in path.parts]
    assert len(outside) > 100
    assert {path.name: uses for path in outside if (uses := list(uses_of_sql(path.read_text())))} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import sqlite3",
        "from sqlite3 import connect",
        "reader.db.execute(query)",
        "count(state.store.db)",
        "self._store.summaries('held')",
        "query = 'SELECT n FROM steps'",
    ],
)
def test_each_way_round_the_store_is_found(source):
    assert list(uses_of_sql(source))


def test_the_reader_has_no_statement_that_writes():
    assert not WRITES.search((STORE / "reader.py").read_text()) and not hasattr(StoreReader, "send")
    assert WRITES.search((STORE / "editor.py").read_text())
