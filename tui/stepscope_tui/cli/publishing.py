"""The commands that make a run public: `publish` and `serve`."""

import re
import threading
from dataclasses import asdict
from pathlib import Path

import click

from stepscope_tui.cli import options

_FOLDER = click.Path(path_type=Path, file_okay=False)


def _origin(_context: click.Context, _option: click.Parameter, given: str | None) -> str | None:
    if given is not None and not re.fullmatch(r"https?://[a-zA-Z0-9.-]+(:[0-9]+)?/?", given):
        raise click.BadParameter(f"{given} is not an origin, such as https://artifacts.example.org")
    return given and given.rstrip("/")


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("-o", "--output", metavar="DIR", required=True, help="A folder, or s3://BUCKET/PREFIX.")
@click.option(
    "--artifact-origin",
    metavar="URL",
    callback=_origin,
    help="A second host, to which you will deploy the site's artifacts folder.",
)
@click.option(
    "--allow-secret",
    "allowed",
    metavar="ID",
    multiple=True,
    help="Publish a find of the secret scan as it is. Repeatable.",
)
@click.option("--mask-secrets", is_flag=True, help="Mask the scan's other finds instead of stopping.")
@options.common
def publish(
    run_id: str | None,
    output: str,
    artifact_origin: str | None,
    allowed: tuple[str, ...],
    mask_secrets: bool,
    db: Path,
) -> None:
    """Write a run as a static site, with every attempt and its evidence."""
    import shlex

    from stepscope.analysis.report import report as analyse
    from stepscope.store.reader import StoreReader
    from stepscope_tui import text
    from stepscope_tui.report.site import pages as site
    from stepscope_tui.report.tables import tables

    shown = (text.contestant, text.duration, text.money, text.percent, text.spent)
    with StoreReader(db) as store:
        run = store.run(run_id)
        report = analyse(store, [run])
        wording = site.Wording(
            [asdict(table) for table in tables(report)],
            report.warnings,
            {form.__name__: form for form in shown},
        )
        attempts = text.counted(sum(row.attempts for row in report.rows), "attempt")

        def write(folder: Path) -> str:
            artifacts = site.publish(
                store, run, wording, folder, artifact_origin, allowed=allowed, mask_finds=mask_secrets
            ).artifacts
            return (
                f"Published run {run.id} to {place}: {attempts}, {text.counted(len(artifacts), 'artifact')}."
            )

        if options.is_bucket(output):
            from stepscope_adapters.s3 import destination

            place = text.one_line(output)
            click.echo(destination.put_folder(output, write))
            click.echo(f"It starts at {place.rstrip('/')}/index.html, for whoever may read the bucket.")
        else:
            folder = _FOLDER.convert(output, None, None)
            place = text.one_line(shlex.quote(str(folder)))
            click.echo(write(Path(str(folder)).expanduser()))
            click.echo(f"To look at it: stepscope serve {place}")


@click.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@click.option(
    "--port",
    type=click.IntRange(1, 65534),
    default=8000,
    metavar="P",
    help="The port of the pages; artifacts get the next. Default: 8000.",
)
@options.common
def serve(folder: Path, port: int, db: Path) -> None:
    """Serve a published site on this machine, with its artifacts on an origin of their own."""
    from stepscope_tui.report.site.server import serving

    with serving(folder.expanduser(), port) as (pages, artifacts):
        click.echo(f"Serving {pages}/ with artifacts from {artifacts}/. Ctrl+C stops.")
        threading.Event().wait()
