"""`stepscope demo` runs the built-in suite that needs no key."""

from typing import Any

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.suite.source import built_in
    from stepscope_tui.cli import session


@click.command("demo")
@options.run_flags
def command(**flags: Any) -> int:
    """Watch a keyless run of browser and coding tasks."""
    return session.start_run(built_in("demo"), **flags)
