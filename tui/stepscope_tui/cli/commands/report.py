"""`stepscope report` prints the results of runs."""

from pathlib import Path

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.analysis.report import report
    from stepscope.store.reader import StoreReader
    from stepscope_tui.report import formats


@click.command("report")
@click.argument("run_ids", metavar="[RUN]...", nargs=-1)
@click.option("--format", "form", type=click.Choice(["table", "json", "csv", "md"]), default="table")
@options.common
def command(run_ids: tuple[str, ...], form: str, db: Path) -> None:
    """Print the results of runs, and paired tests."""
    with StoreReader(db) as store:
        runs = {run.id: run for run in [store.run(prefix) for prefix in run_ids] or [store.run()]}
        formats.PRINTERS[form](report(store, list(runs.values())))
