"""The commands that take a run out of a store: `export` and `rm`."""

import sys
from pathlib import Path

import click

from stepscope_tui.commands import options


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--format", "form", type=click.Choice(["sqlite"]), default="sqlite", expose_value=False)
@click.option("-o", "--output", type=click.Path(path_type=Path), metavar="FILE", help="Default: RUN.db.")
@options.common
def export(run_id: str | None, output: Path | None, db: Path) -> None:
    """Write one run as a store of its own."""
    from stepscope.store import housekeeping
    from stepscope.store.reader import Store

    with Store(db) as store:
        run_id = store.run(run_id).id
    output = output or Path(f"{run_id}.db")
    housekeeping.export(db, run_id, output)
    click.echo(f"Run {run_id} is in {click.format_filename(output)}.")


@click.command()
@click.argument("run_id", metavar="RUN")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@options.common
def rm(run_id: str, yes: bool, db: Path) -> int:
    """Delete a run, after asking."""
    from stepscope.errors import BadInput
    from stepscope.store import housekeeping
    from stepscope.store.reader import Store
    from stepscope_tui.text import counted, one_line

    with Store(db) as store:
        run = store.run(run_id)
        size = counted(len(store.attempts(run.id)), "attempt")
        question = f"Delete run {run.id} of {one_line(run.suite)}, with {size}?"
    try:
        agreed = yes or run.live or click.confirm(question)  # a live run is refused below
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise BadInput("nothing was deleted, since nobody answered; pass --yes") from None
    if agreed:
        housekeeping.delete(db, run.id)
    click.echo(f"Run {run.id} is {'deleted' if agreed else 'kept'}.")
    return 0
