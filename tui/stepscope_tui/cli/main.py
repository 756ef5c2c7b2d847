"""The `stepscope` command. Command modules import their libraries late, so that `--help` is instant."""

import errno
import gc
import io
import os
import sys
from pathlib import Path

import click

from stepscope_tui.cli import (
    ask,
    checking,
    fit,
    import_,
    keeping,
    options,
    publishing,
    record,
    running,
    shell_completion,
    starting,
    viewing,
    watch,
)


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stepscope", message="%(package)s %(version)s")
@options.common
@click.pass_context
def cli(context: click.Context, db: Path) -> None:
    """Run browser and coding agents side by side, and watch every step.

    With no command, opens the list of runs. To see it work without a key: stepscope demo
    """
    if context.invoked_subcommand is None:
        viewing.list_runs(db)
    else:
        context.default_map = {context.invoked_subcommand: {"db": db}}


for command in (
    running.demo,
    running.run,
    running.resume,
    running.fork,
    watch.watch,
    viewing.replay,
    record.record,
    viewing.report,
    checking.check,
    checking.regrade,
    ask.ask,
    fit.fit,
    checking.verify,
    publishing.publish,
    publishing.serve,
    import_.import_,
    keeping.export,
    keeping.rm,
    starting.init,
    starting.doctor,
    starting.completion,
):
    shell_completion.teach(command)
    cli.add_command(command)


def main() -> None:
    """Exit status: 0 if the command did its job, 1 for a fault, 2 for bad input, 130 if interrupted."""
    # Read when numpy loads, which it does with the store. More threads would only spin on small matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(20_000, 20, 50)  # imports and pages make many objects, and hardly any cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a locale without ✓ must not cost the report
    try:
        sys.exit(cli.main(prog_name="stepscope", standalone_mode=False))
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        sys.exit(130)
    except Exception as error:
        import sqlite3

        from stepscope.errors import BadInput, Fault

        if "--debug" in sys.argv:
            import traceback

            traceback.print_exc()
        if isinstance(error, BadInput | Fault):
            _fail(str(error), 2 if isinstance(error, BadInput) else 1)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            _fail(f"{error.filename or 'cannot write'}: {error.strerror}; make room, and try again", 1)
        if isinstance(error, sqlite3.Error) and getattr(error, "sqlite_errorname", "") == "SQLITE_FULL":
            _fail("cannot write to the store: its disk is full; make room, and try again", 1)
        _fail(f"{type(error).__name__}: {error} (--debug shows where)", 1)


def _fail(message: str, status: int) -> None:
    from stepscope_tui.text import one_line

    try:
        click.echo(f"stepscope: {one_line(message, 2000)}", err=True)
    except OSError as error:
        status = 130 if error.errno == errno.EIO else status  # the terminal has closed
        # Or Python would try again to write what is left, and exit with 120.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
