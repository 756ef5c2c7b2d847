"""The commands that read a store: `replay` and `report`."""

from pathlib import Path

import click

from stepscope_tui.cli import options


def list_runs(db: Path) -> None:
    from stepscope.store.reader import StoreReader
    from stepscope_tui.cli import listings, session

    if not db.exists():
        click.echo(f"No runs yet. To see one without a key: {options.command_line(db, 'demo')}")
        return
    with StoreReader(db) as store:
        if not options.has_terminal():
            listings.print_runs(store)
            return
    session.monitor(db)


@click.command()
@click.argument("attempt_ids", metavar="ATTEMPT...", nargs=-1, required=True)
@options.plain
@options.sandbox
@options.common
def replay(attempt_ids: tuple[str, ...], plain: bool, sandbox: bool, db: Path) -> None:
    """Step through stored attempts."""
    from stepscope.store.reader import StoreReader
    from stepscope_tui.cli import listings, session

    with StoreReader(db) as store:
        whole_ids = [store.attempt_id(prefix) for prefix in attempt_ids]
        if plain:
            for attempt_id in whole_ids:
                listings.print_steps(store, attempt_id)
            return
    session.monitor(db, attempt_ids=whole_ids, sandbox=sandbox)


@click.command()
@click.argument("run_ids", metavar="[RUN]...", nargs=-1)
@click.option("--format", "form", type=click.Choice(["table", "json", "csv", "md"]), default="table")
@options.common
def report(run_ids: tuple[str, ...], form: str, db: Path) -> None:
    """Print the results of runs, and paired tests."""
    from stepscope.analysis.report import report as analyse
    from stepscope.store.reader import StoreReader
    from stepscope_tui.report import formats

    with StoreReader(db) as store:
        runs = {run.id: run for run in [store.run(prefix) for prefix in run_ids] or [store.run()]}
        formats.PRINTERS[form](analyse(store, list(runs.values())))
