"""Plain progress."""

from stepscope.log import events as ev
from stepscope.store.writer import Log
from stepscope_tui.cli import progress
from support.stored import attempt, store_run


def test_a_resumed_run_prints_only_the_notices_since_it_was_resumed(tmp_path, capsys):
    db = tmp_path / "runs.db"
    run_id = store_run(
        db, [attempt("t", "m", "unavailable")], notices=[ev.Noticed(text="m is not asked again")]
    )
    with Log(db) as log:
        log.append(run_id, [ev.RunResumed(versions={}), ev.Noticed(text="m has a new price")])
    with progress.beside(db, run_id):
        pass
    printed = capsys.readouterr().out
    assert "m has a new price" in printed and "not asked" not in printed
    progress.follow(db, run_id)
    assert "m is not asked again" in capsys.readouterr().out
