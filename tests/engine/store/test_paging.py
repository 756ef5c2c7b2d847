import sqlite3
from contextlib import closing

from stepscope.store import paging
from stepscope.store.reader import StoreReader
from support.stored import results, store_run


def test_a_run_is_summed_up_once_until_the_store_changes(tmp_path):
    store_run(db := tmp_path / "runs.db", results("m", "++-"))
    with StoreReader(db) as store:
        run, statements = store.run().id, []
        store.db.set_trace_callback(statements.append)

        def outcomes():
            with paging.snapshot(store, run):
                return {group.outcome: group.attempts for group in paging.groups(store, run)}

        assert outcomes() == outcomes() == {"passed": 2, "failed": 1}
        assert sum("GROUP BY" in sql for sql in statements) == 1
        with closing(sqlite3.connect(db)) as other, other:
            other.execute("DELETE FROM attempts WHERE outcome = 'failed'")
        assert outcomes() == {"passed": 2}
