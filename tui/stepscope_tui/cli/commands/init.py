"""`stepscope init` writes a starter suite."""

from pathlib import Path

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope_adapters.suites import starter
    from stepscope_tui.text import clean


@click.command("init")
@click.argument("place", metavar="[PATH]", type=click.Path(path_type=Path), default=".")
@options.common
def command(place: Path, db: Path) -> None:
    """Write a commented starter suite that runs without a key.

    PATH is a folder, by default this one, or a name that ends in .toml. Nothing is ever overwritten.
    """
    written = starter.write(place.expanduser())
    lines = [f"Wrote {path}" for path in written]
    lines += ["", f"To prove its tasks: {options.command_line(db, 'check', str(written[0]))}"]
    lines += [f"To run it: {options.command_line(db, 'run', str(written[0]))}"]
    click.echo(clean("\n".join(lines)))
