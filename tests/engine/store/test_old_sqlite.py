"""RHEL 9 and Debian 11 have SQLite 3.34, so no SQL may need a later one."""

import ast
import re
from pathlib import Path

import pytest

import stepscope

LATER = re.compile(
    r"\bMATERIALIZED\b|\bRETURNING\b|\bDROP COLUMN\b|\)\s*STRICT\b|\b(RIGHT|FULL)( OUTER)? JOIN\b"
    r"|\bIS (NOT )?DISTINCT FROM\b|->> ?['\d]|\b(unixepoch|octet_length|concat|concat_ws|string_agg|jsonb)\("
)


@pytest.mark.parametrize("sql", ["WITH a AS MATERIALIZED (SELECT 1)", "SELECT data ->> '$.at' FROM events"])
def test_later_syntax_is_recognised(sql):
    assert LATER.search(sql)


def test_the_stores_sql_needs_no_later_sqlite():
    sources = list((Path(stepscope.__file__).parent / "store").rglob("*.py"))
    assert sources
    for source in sources:
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                assert not LATER.search(node.value), f"{source.name}:{node.lineno}"
