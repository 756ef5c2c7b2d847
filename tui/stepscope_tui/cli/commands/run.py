"""`stepscope run` runs a suite."""

from pathlib import Path
from typing import Any

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.analysis.results import tasks_with
    from stepscope.log.outcomes import Outcome
    from stepscope.runs import start
    from stepscope.store.reader import StoreReader
    from stepscope.suite.source import Source, find
    from stepscope_tui.cli import session


@click.command("run")
@click.argument("suite", required=False)
@click.option("--url", metavar="URL", help="In place of a suite: the page to start on.")
@click.option("--goal", metavar="TEXT", help="With --url: what to do there.")
@click.option(
    "--only", type=click.Choice(["failed", "invalid", "passed"]), help="Only tasks that ended so before."
)
@click.option("--from", "from_run", metavar="RUN", help="The run that --only looks at. Default: the latest.")
@options.run_flags
def command(
    suite: str | None, url: str | None, goal: str | None, only: str | None, from_run: str | None, **flags: Any
) -> int:
    """Run a suite: a TOML file, or a built-in name.

    Built in: demo, practice, miniwob, tinydb, simulations, tickets. --from needs no suite: it has that run's.
    """
    if url is not None or goal is not None:
        if suite or only or from_run or url is None or goal is None:
            raise click.UsageError("give either a SUITE, or both --url and --goal")
        task = {"id": "goal", "kind": "browser", "url": url, "goal": goal}
        return session.start_run(
            Source("the command line", {"name": "goal", "tasks": [task]}, Path.cwd()), **flags
        )
    if only or from_run:
        return _start_again(find(suite) if suite else None, only, from_run, flags)
    if suite is None:
        raise click.UsageError("give either a SUITE, or both --url and --goal")
    return session.start_run(find(suite), **flags)


def _start_again(
    source: "Source | None", only: str | None, from_run: str | None, flags: dict[str, Any]
) -> int:
    with StoreReader(flags["db"]) as store:
        before = store.run(from_run)
        run_id = before.id
        if only:
            tasks = tasks_with(store, before, Outcome(only))
        else:
            tasks = {attempt.task for attempt in store.attempts(run_id)}
        if not tasks:
            click.echo(f"Run {run_id} has no {only or 'started'} task, so nothing was run.")
            return 0
        source = source or start.stored_source(store, run_id)
    return session.start_run(source.with_only(tasks), **flags)
