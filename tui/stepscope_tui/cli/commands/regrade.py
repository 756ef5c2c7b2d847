"""`stepscope regrade` grades a stored run again."""

from pathlib import Path

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.runs import regrade
    from stepscope.store.reader import StoreReader
    from stepscope.suite.source import find
    from stepscope_tui.cli import listings


@click.command("regrade")
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--suite", metavar="SUITE", help="The graders to apply. Default: the run's suite as it is now.")
@options.sandbox
@options.common
def command(run_id: str | None, suite: str | None, sandbox: bool, db: Path) -> int:
    """Grade a stored run again, with no model call, and show what flipped."""
    with StoreReader(db) as store:
        run_id = store.run(run_id).id
    regrades = regrade.regrade(db, run_id, find(suite) if suite else None, sandbox=sandbox)
    listings.print_regrades(regrades)
    return 0 if all(result.after for result in regrades) else 1
