"""The commands that take a run out of a store: `export` and `rm`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stepscope_tui.cli import options

if TYPE_CHECKING:
    from stepscope.store.reader import StoreReader


_SUFFIXES = {
    "sqlite": ".db",
    "atif": "-atif",
    "decisions": "-decisions.jsonl",
    "done-check": "-done-check.jsonl",
}


@click.command()
@click.argument("run_ids", metavar="[RUN]...", nargs=-1)
@click.option("--format", "form", type=click.Choice(list(_SUFFIXES)), default="sqlite")
@click.option("-o", "--output", metavar="PATH", help="Or s3://BUCKET/PREFIX. Default: named after the run.")
@click.option("--split", type=click.Choice(["task", "site"]), default="task", help="For decisions.")
@click.option(
    "--test-share", type=options.SHARE, default=0.2, metavar="P", help="For decisions. Default: 0.2."
)
@options.common
def export(
    run_ids: tuple[str, ...], form: str, output: str | None, split: str, test_share: float, db: Path
) -> None:
    """Write a run as a store of its own, as trajectories, or as data to learn from."""
    from stepscope.store.reader import StoreReader
    from stepscope_tui.text import one_line

    with StoreReader(db) as store:
        runs = list(dict.fromkeys(store.run(prefix).id for prefix in run_ids or [None]))
        name = runs[0] + _SUFFIXES[form]
        write = partial(_write, store, runs, form, split=split, test_share=test_share)
        if output and options.is_bucket(output):
            from stepscope_adapters.s3 import destination

            said = (
                destination.put_folder(output, write)
                if form == "atif"
                else destination.put_file(output, name, write)
            )
        else:
            said = write(Path(output or name))
        click.echo(one_line(said, 2000))


def _write(
    store: "StoreReader", runs: list[str], form: str, target: Path, split: str, test_share: float
) -> str:
    """Returns what to tell the user."""
    if form == "atif":
        from stepscope_adapters.formats import atif_export

        return atif_export.write_atif(store, runs, target)
    if form in ("decisions", "done-check"):
        from stepscope.exchange.training_data import decisions, final_pages

        if form == "done-check":
            return final_pages.write(store, runs, target)
        return decisions.write(store, runs, target, split, test_share)
    from stepscope.store import delete_and_copy

    if len(runs) > 1:
        raise click.UsageError("a store is exported one run at a time")
    delete_and_copy.export(store.path, runs[0], target)
    return f"Run {runs[0]} is in {click.format_filename(target)}."


@click.command()
@click.argument("run_id", metavar="RUN")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@options.common
def rm(run_id: str, yes: bool, db: Path) -> int:
    """Delete a run, after asking."""
    from stepscope.errors import BadInput
    from stepscope.store import delete_and_copy
    from stepscope.store.reader import StoreReader
    from stepscope_tui.text import counted, one_line

    with StoreReader(db) as store:
        run = store.run(run_id)
        size = counted(len(store.attempts(run.id)), "attempt")
        question = f"Delete run {run.id} of {one_line(run.suite)}, with {size}?"
    try:
        agreed = yes or run.live or click.confirm(question)  # a live run is refused below
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise BadInput("nothing was deleted, since nobody answered; pass --yes") from None
    if agreed:
        delete_and_copy.delete(db, run.id)
    click.echo(f"Run {run.id} is {'deleted' if agreed else 'kept'}.")
    return 0
