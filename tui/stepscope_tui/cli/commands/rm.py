"""`stepscope rm` deletes a run."""

import sys
from pathlib import Path

import click

from stepscope.errors import BadInput
from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.store import delete_and_copy
    from stepscope.store.reader import StoreReader
    from stepscope_tui.text import counted, one_line


@click.command("rm")
@click.argument("run_id", metavar="RUN")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@options.common
def command(run_id: str, yes: bool, db: Path) -> int:
    """Delete a run, after asking."""
    with StoreReader(db) as store:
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
        delete_and_copy.delete(db, run.id)
    click.echo(f"Run {run.id} is {'deleted' if agreed else 'kept'}.")
    return 0
