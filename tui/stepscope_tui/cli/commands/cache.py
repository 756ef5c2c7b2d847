"""`stepscope cache` shows and clears what stepscope keeps between runs."""

from pathlib import Path

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.kinds.browser import site_memory
    from stepscope_adapters.sandbox import cache, cache_usage
    from stepscope_tui.text import one_line


@click.command("cache")
@click.option("--clear", is_flag=True, help="Remove all of it. This is refused while a run uses it.")
@click.option(
    "--forget-site",
    metavar="HOST:PORT",
    help="Forget where attempts saw work undone on this site, after you have changed it yourself.",
)
@options.common
def command(clear: bool, forget_site: str | None, db: Path) -> int:
    """Show or clear the cached images, repos and prepared environments.

    A run fetches and builds again what it needs. No stored run is in the cache.
    """
    if forget_site is not None:
        site_memory.forget(forget_site)
        click.echo(f"Forgot what attempts saw on {one_line(forget_site, 300)}.")
        if not clear:
            return 0
    usage, place = cache_usage.measure(), one_line(str(cache.root()), 1000)
    total = _megabytes(sum(each.size for each in usage))
    if clear:
        cache_usage.clear()
        click.echo(f"Removed {total} from {place}.")
        return 0
    for each in usage:
        click.echo(f"{each.kind:<20} {each.entries:>6,} {_megabytes(each.size):>12}")
    click.echo(f"{place} holds {total}." + " To remove it: stepscope cache --clear" * bool(usage))
    return 0


def _megabytes(size: int) -> str:
    return f"{size / 2**20:,.1f} MB"
