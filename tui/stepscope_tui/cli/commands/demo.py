"""`stepscope demo` runs the built-in suite that needs no key."""

from typing import Any

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.commands import run
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.suite.source import built_in


@click.command("demo")
@options.run_flags
@click.pass_context
def command(context: click.Context, /, **flags: Any) -> int:
    """Watch a race on browser and coding tasks, with no key."""
    # The suite is passed by its path, since the name could also mean a file called demo.
    return int(context.invoke(run.command, suite=built_in("demo"), **flags))
