"""`stepscope record` makes a video of stored attempts."""

from pathlib import Path

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.store.reader import StoreReader
    from stepscope_tui import text
    from stepscope_tui.recording.record import record


_MIN_SPEED, _MAX_SPEED = 0.1, 100


def _checked_speed(_context: click.Context, _option: click.Parameter, speed: float) -> float:
    if not _MIN_SPEED <= speed <= _MAX_SPEED:  # unlike click's own range, this refuses nan
        raise click.BadParameter(f"{speed:g} is not between {_MIN_SPEED} and {_MAX_SPEED}.")
    return speed


@click.command("record")
@click.argument("attempt_ids", metavar="ATTEMPT...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    required=True,
    help="Ends in .mp4 or .gif.",
)
@click.option(
    "--speed", default=1.0, metavar="N", callback=_checked_speed, help="Default: 1. Written on the picture."
)
@click.option(
    "--layout",
    type=click.Choice(["pages", "monitor"]),
    default="pages",
    help="The pages and diffs with a caption (the default), or the terminal screen.",
)
@options.common
def command(attempt_ids: tuple[str, ...], output: Path, speed: float, layout: str, db: Path) -> None:
    """Make a video of up to five stored attempts, at exactly 1x."""
    with StoreReader(db) as store:
        seconds = record(store, attempt_ids, output.expanduser(), speed, layout)
    click.echo(f"{text.one_line(str(output))}: {seconds:.2f} s at {speed:g}x")
