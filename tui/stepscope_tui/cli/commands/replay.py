"""`stepscope replay` steps through stored attempts."""

from pathlib import Path

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.store.reader import StoreReader
    from stepscope_tui.cli import listings, session


@click.command("replay")
@click.argument("attempt_ids", metavar="ATTEMPT...", nargs=-1, required=True)
@click.option("--transcript", is_flag=True, help="Open one attempt as a scrolling text.")
@options.plain
@options.sandbox
@options.common
def command(attempt_ids: tuple[str, ...], transcript: bool, plain: bool, sandbox: bool, db: Path) -> None:
    """Step through stored attempts."""
    with StoreReader(db) as store:
        whole_ids = [found for name in attempt_ids for found in store.attempt_ids(name)]
        if transcript and (plain or whole_ids[1:]):
            store.attempt_id(attempt_ids[0])  # lists the attempts of a name that fits several
            raise click.UsageError("--transcript takes one attempt, and does not go with --plain.")
        if plain:
            for attempt_id in whole_ids:
                listings.print_steps(store, attempt_id)
            return
    session.monitor(db, attempt_ids=whole_ids, sandbox=sandbox, transcript=transcript)
