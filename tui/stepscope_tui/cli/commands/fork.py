"""`stepscope fork` goes on from a stored step as a new run."""

from pathlib import Path
from typing import Any

import click

import stepscope
from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope_tui.cli.terminal_driver import TerminalDriver


@click.command("fork")
@click.argument("attempt_id", metavar="ATTEMPT")
@click.option("--step", type=click.IntRange(1), required=True, metavar="N", help="The step to decide anew.")
@click.option("--model", metavar="NAME", help="Who goes on, or answers an outside agent. Default: the same.")
@click.option("--choose", metavar="OPERATION[:TARGET]", help="For a browser step, such as CLICK:12 or DONE.")
@click.option("--text", help="What to type, or a message to a coding or outside agent.")
@options.sandbox
@options.plain
@options.common
def command(attempt_id: str, step: int, plain: bool, db: Path, **flags: Any) -> int:
    """Go on from a stored step with another choice or model, as a new run."""
    terminal = TerminalDriver(db, plain=plain)
    stepscope.fork(attempt_id, step, db=db, **flags, _driver=terminal)
    return terminal.exit_status
