"""`stepscope export` writes runs out of the store."""

from functools import partial
from pathlib import Path

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.exchange.training_data import decisions, final_pages
    from stepscope.store import delete_and_copy
    from stepscope.store.reader import StoreReader
    from stepscope_adapters.formats import atif_export
    from stepscope_adapters.s3 import destination
    from stepscope_tui.text import one_line


_SUFFIXES = {
    "sqlite": ".db",
    "atif": "-atif",
    "decisions": "-decisions.jsonl",
    "done-check": "-done-check.jsonl",
}


@click.command("export")
@click.argument("run_ids", metavar="[RUN]...", nargs=-1)
@click.option("--format", "form", type=click.Choice(list(_SUFFIXES)), default="sqlite")
@click.option("-o", "--output", metavar="PATH", help="Or s3://BUCKET/PREFIX. Default: named after the run.")
@click.option("--split", type=click.Choice(["task", "site"]), default="task", help="For decisions.")
@click.option(
    "--test-share", type=options.SHARE, default=0.2, metavar="P", help="For decisions. Default: 0.2."
)
@options.common
def command(
    run_ids: tuple[str, ...], form: str, output: str | None, split: str, test_share: float, db: Path
) -> None:
    """Write a run as a store of its own, as trajectories, or as data to learn from."""
    with StoreReader(db) as store:
        runs = list(dict.fromkeys(store.run(prefix).id for prefix in run_ids or [None]))
        name = runs[0] + _SUFFIXES[form]
        write = partial(_write, store, runs, form, split=split, test_share=test_share)
        if output and options.is_bucket(output):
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
        return atif_export.write_atif(store, runs, target)
    if form in ("decisions", "done-check"):
        if form == "done-check":
            return final_pages.write(store, runs, target)
        return decisions.write(store, runs, target, split, test_share)
    if len(runs) > 1:
        raise click.UsageError("a store is exported one run at a time")
    delete_and_copy.export(store.path, runs[0], target)
    return f"Run {runs[0]} is in {click.format_filename(target)}."
