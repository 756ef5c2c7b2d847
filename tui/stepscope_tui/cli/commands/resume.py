"""`stepscope resume` finishes a stored run."""

from pathlib import Path
from typing import Any

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.runs import start
    from stepscope.store.reader import StoreReader
    from stepscope_tui.cli import session


@click.command("resume")
@click.argument("run_id", metavar="[RUN]", required=False)
@options.max_cost
@options.launching
@options.plain
@options.common
def command(run_id: str | None, max_cost: float | None, plain: bool, db: Path, **flags: Any) -> int:
    """Finish a run, from its stored suite.

    Makes the attempts that never started, and again those that were invalid for a cause that may
    have passed. Prices, headers and retry settings are read anew from the suite's file.
    """
    with StoreReader(db) as store:
        run_id = store.run(run_id).id
    launch = options.launch(flags)
    lock = start.resume(db, run_id, max_cost=max_cost, launch=launch)
    if lock is None:
        click.echo(f"Run {run_id} has nothing left to run.")
        return session.conclude(db, run_id)
    return session.drive(db, lock, launch, plain=plain)
