"""The commands that make attempts: `run`, `demo` and `resume`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stepscope_tui.commands import options

if TYPE_CHECKING:
    from stepscope.suite.source import Source


def _run_flags(command: options.F) -> options.F:
    flags = [
        click.option(
            "--model",
            "models",
            multiple=True,
            metavar="NAME",
            help="From [models], or PROVIDER/NAME. Repeatable.",
        ),
        click.option(
            "--setup", "setups", multiple=True, metavar="NAME", help="For coding tasks. Repeatable."
        ),
        click.option("--verifier", metavar="NAME", help="The model of the verifier setup."),
        options.tasks,
        click.option(
            "--repeat", type=click.IntRange(1, 10_000), metavar="N", help="Attempts per task and contestant."
        ),
        options.jobs,
        options.max_cost,
        click.option(
            "--pace", type=options.AMOUNT, metavar="SECONDS", help="Pause before each action; not timed."
        ),
        click.option("--no-screenshots", is_flag=True, help="Store no screenshots."),
        options.sandbox,
        click.option("--dry-run", is_flag=True, help="List what would run, and stop."),
        options.plain,
        options.common,
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command


@click.command()
@click.argument("suite", required=False)
@click.option("--url", metavar="URL", help="In place of a suite: the page to start on.")
@click.option("--goal", metavar="TEXT", help="With --url: what to do there.")
@_run_flags
def run(suite: str | None, url: str | None, goal: str | None, **flags: Any) -> int:
    """Run a suite: a TOML file, or a built-in name.

    Built in: demo, practice, miniwob, tinydb.
    """
    from stepscope.suite.source import Source, find

    if suite is not None and url is None and goal is None:
        return _start(find(suite), **flags)
    if suite is not None or url is None or goal is None:
        raise click.UsageError("give either a SUITE, or both --url and --goal")
    task = {"id": "goal", "kind": "browser", "url": url, "goal": goal}
    return _start(Source("the command line", {"name": "goal", "tasks": [task]}, Path.cwd()), **flags)


@click.command()
@_run_flags
def demo(**flags: Any) -> int:
    """Watch a keyless run of browser and coding tasks."""
    from stepscope.suite.source import built_in

    return _start(built_in("demo"), **flags)


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@options.max_cost
@options.sandbox
@options.plain
@options.common
def resume(run_id: str | None, max_cost: float | None, sandbox: bool, plain: bool, db: Path) -> int:
    """Finish a run, from its stored suite.

    Runs what is unstarted, interrupted, unavailable or harness_error.
    """
    from stepscope import runs
    from stepscope.store.reader import Store
    from stepscope_tui import session

    with Store(db) as store:
        run_id = store.run(run_id).id
    lock = runs.resume(db, run_id, max_cost=max_cost, sandbox=sandbox)
    if lock is None:
        click.echo(f"Run {run_id} has nothing left to run.")
        return session.conclude(db, run_id)
    return session.drive(db, lock, plain=plain, sandbox=sandbox)


def _start(
    source: "Source",
    *,
    db: Path,
    plain: bool,
    sandbox: bool,
    dry_run: bool,
    no_screenshots: bool,
    **flags: Any,
) -> int:
    from stepscope import runs
    from stepscope.suite.load import load
    from stepscope_tui import listings, session

    suite = load(source, **flags, screenshots=False if no_screenshots else None)
    if dry_run:
        listings.print_plan(suite, runs.planned_for(source, suite))
        return 0
    return session.drive(db, runs.begin(db, source, suite, sandbox=sandbox), plain=plain, sandbox=sandbox)
