"""The commands that make attempts: `run`, `demo`, `resume` and `fork`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stepscope_tui.cli import options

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
            "--setup", "setups", multiple=True, metavar="NAME", help="Hooks and instructions. Repeatable."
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
        click.option(
            "--hold-below", type=options.SHARE, metavar="P", help="Hold when a choice is less likely."
        ),
        click.option("--name", help="A name for the run, usable in place of its id."),
        click.option("--film", is_flag=True, help="Keep a screencast, for smooth recordings."),
        click.option("--no-controls", is_flag=True, help="Do not prove the graders first."),
        click.option("--no-screenshots", is_flag=True, help="Store no screenshots."),
        click.option(
            "--takeover", metavar="NAME", help="A teacher that goes on where a browser model fails."
        ),
        options.launching,
        click.option("--dry-run", is_flag=True, help="List what would run and which prices are unknown."),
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
@click.option(
    "--only", type=click.Choice(["failed", "invalid", "passed"]), help="Only tasks that ended so before."
)
@click.option("--from", "earlier", metavar="RUN", help="The run that --only looks at. Default: the latest.")
@_run_flags
def run(
    suite: str | None, url: str | None, goal: str | None, only: str | None, earlier: str | None, **flags: Any
) -> int:
    """Run a suite: a TOML file, or a built-in name.

    Built in: demo, practice, miniwob, tinydb, simulations, tickets. --from needs no suite: it has that run's.
    """
    from stepscope.suite.source import Source, find

    if url is not None or goal is not None:
        if suite or only or earlier or url is None or goal is None:
            raise click.UsageError("give either a SUITE, or both --url and --goal")
        task = {"id": "goal", "kind": "browser", "url": url, "goal": goal}
        return _start(Source("the command line", {"name": "goal", "tasks": [task]}, Path.cwd()), **flags)
    if only or earlier:
        return _start_again(find(suite) if suite else None, only, earlier, flags)
    if suite is None:
        raise click.UsageError("give either a SUITE, or both --url and --goal")
    return _start(find(suite), **flags)


@click.command()
@_run_flags
def demo(**flags: Any) -> int:
    """Watch a keyless run of browser and coding tasks."""
    from stepscope.suite.source import built_in

    return _start(built_in("demo"), **flags)


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@options.max_cost
@options.launching
@options.plain
@options.common
def resume(run_id: str | None, max_cost: float | None, plain: bool, db: Path, **flags: Any) -> int:
    """Finish a run, from its stored suite.

    Makes the attempts that never started, and again those that were invalid for a cause that may
    have passed. Prices, headers and retry settings are read anew from the suite's file.
    """
    from stepscope.runs import start as runs
    from stepscope.store.reader import StoreReader
    from stepscope_tui.cli import session

    with StoreReader(db) as store:
        run_id = store.run(run_id).id
    launch = options.launch(flags)
    lock = runs.resume(db, run_id, max_cost=max_cost, launch=launch)
    if lock is None:
        click.echo(f"Run {run_id} has nothing left to run.")
        return session.conclude(db, run_id)
    return session.drive(db, lock, launch, plain=plain)


@click.command()
@click.argument("attempt_id", metavar="ATTEMPT")
@click.option("--step", type=click.IntRange(1), required=True, metavar="N", help="The step to decide anew.")
@click.option("--model", metavar="NAME", help="Who goes on. Default: the same model.")
@click.option("--choose", metavar="OPERATION[:TARGET]", help="For a browser step, such as CLICK:12 or DONE.")
@click.option("--text", help="What to type, or a message to a coding agent.")
@options.sandbox
@options.plain
@options.common
def fork(
    attempt_id: str, step: int, model: str | None, choose: str | None, text: str | None, **flags: Any
) -> int:
    """Go on from a stored step with another choice or model, as a new run."""
    from stepscope.log.events import Choice
    from stepscope.runs import fork as forks
    from stepscope.store.reader import StoreReader
    from stepscope_tui.cli import session

    db = flags.pop("db")
    with StoreReader(db) as store:
        attempt_id = store.attempt_id(attempt_id)
    operation, _, target = (choose or "").partition(":")
    choice = Choice(operation=operation.upper(), target_key=target or None, text=text) if choose else None
    message = None if choose else text
    lock = forks.begin(
        db, attempt_id, step, model=model, choice=choice, message=message, sandbox=flags["sandbox"]
    )
    return session.drive(db, lock, options.launch(flags), **flags)


def _start_again(
    source: "Source | None", only: str | None, earlier: str | None, flags: dict[str, Any]
) -> int:
    from stepscope.analysis.contestants import tasks_with
    from stepscope.log.outcomes import Outcome
    from stepscope.runs import start as runs
    from stepscope.store.reader import StoreReader

    with StoreReader(flags["db"]) as store:
        earlier_run = store.run(earlier)
        run_id = earlier_run.id
        if only:
            tasks = tasks_with(store, earlier_run, Outcome(only))
        else:
            tasks = {attempt.task for attempt in store.attempts(run_id)}
        if not tasks:
            click.echo(f"Run {run_id} has no {only or 'started'} task, so nothing was run.")
            return 0
        source = source or runs.stored_source(store, run_id)
    return _start(source.with_only(tasks), **flags)


def _start(source: "Source", *, db: Path, plain: bool, dry_run: bool, name: str | None, **flags: Any) -> int:
    from stepscope.runs import preflight
    from stepscope.runs import start as runs
    from stepscope.suite.load import load
    from stepscope_tui.cli import listings, progress, session

    launch = options.launch(flags)
    # A switch that is not given leaves the suite's own setting alone.
    flags["film"] = flags["film"] or None
    for key in ("screenshots", "controls"):
        flags[key] = False if flags.pop(f"no_{key}") else None
    suite = load(source, **flags)
    if dry_run:
        listings.print_plan(suite, planned := runs.planned_for(source, suite))
        for warning in preflight.unknown_prices(suite, planned):
            listings.warn(warning)
        return 0
    with progress.counter("Proving the graders") as count:
        lock = runs.begin(db, source, suite, name=name, launch=launch, on_control=count)
    return session.drive(db, lock, launch, plain=plain)
