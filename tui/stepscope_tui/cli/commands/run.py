"""`stepscope run` runs a suite."""

from pathlib import Path
from typing import Any

import click

import stepscope
from stepscope.errors import NothingToRun
from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope_tui.cli import listings
    from stepscope_tui.cli.terminal_driver import TerminalDriver


@click.command("run")
@click.argument("suite", required=False)
@click.option("--url", metavar="URL", help="In place of a suite: the page to start on.")
@click.option("--goal", metavar="TEXT", help="With --url: what to do there.")
@click.option(
    "--only", type=click.Choice(["failed", "invalid", "passed"]), help="Only tasks that ended so before."
)
@click.option("--from", "from_run", metavar="RUN", help="The run that --only looks at. Default: the latest.")
@options.run_flags
def command(suite: str | None, dry_run: bool, plain: bool, db: Path, **flags: Any) -> int:
    """Run a suite: a TOML file, a built-in name, or a benchmark as FORMAT:FOLDER.

    Built in: demo, practice, miniwob, tinydb, simulations, tickets. --from needs no suite: it has that run's.
    """
    terminal = TerminalDriver(db, plain=plain)
    try:
        if dry_run:
            listings.print_plan(stepscope.run(suite, db=db, dry_run=True, **flags))
        else:
            stepscope.run(suite, db=db, **flags, _driver=terminal)
    except NothingToRun as nothing:
        click.echo(nothing)
    return terminal.exit_status
