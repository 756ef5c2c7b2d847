"""The commands that put results to the test: `check`, `regrade` and `verify`."""

from pathlib import Path

import click

from stepscope_tui.cli import options


@click.command()
@click.argument("suite")
@options.tasks
@options.jobs
@options.sandbox
@options.common
def check(suite: str, tasks: tuple[str, ...], jobs: int | None, sandbox: bool, db: Path) -> int:
    """Prove each task: its start must fail, and its solution must pass.

    Calls no model and stores nothing.
    """
    from stepscope.runs import controls, start
    from stepscope.suite.load import load
    from stepscope.suite.source import find
    from stepscope_tui.cli import listings

    source = find(suite)
    resolved = load(source, tasks=tasks, jobs=jobs)
    proofs = controls.check(resolved, start.host_for(db, source.file, sandbox), listings.print_proof)
    listings.print_proof_total(proofs)
    return 0 if all(proof.holds for proof in proofs) else 1


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--suite", metavar="SUITE", help="The graders to apply. Default: the run's suite as it is now.")
@options.sandbox
@options.common
def regrade(run_id: str | None, suite: str | None, sandbox: bool, db: Path) -> int:
    """Grade a stored run again, with no model call, and show what flipped."""
    from stepscope.runs import regrade as regrading
    from stepscope.store.reader import StoreReader
    from stepscope.suite.source import find
    from stepscope_tui.cli import listings

    with StoreReader(db) as store:
        run_id = store.run(run_id).id
    regrades = regrading.regrade(db, run_id, find(suite) if suite else None, sandbox=sandbox)
    listings.print_regrades(regrades)
    return 0 if all(regrade.after for regrade in regrades) else 1


@click.command()
@click.argument("url", required=False)
@options.common
def verify(url: str | None, db: Path) -> int:
    """Check the store's hashes, references and tables, or a published site at URL."""
    from stepscope_tui.text import counted, one_line

    if url:
        from stepscope_tui.report.site import deployment_check

        damage, checked = deployment_check.verify(url), f"An artifact of {url}"
    else:
        from stepscope.store import verify as verifying
        from stepscope.store.reader import StoreReader

        with StoreReader(db) as store:
            found = verifying.verify(store)
        damage, checked = (
            found.damage,
            f"{counted(found.attempts, 'attempt')}, {found.events} events and {found.blobs} blobs",
        )
    for line in dict.fromkeys(damage):
        click.echo(f"✗ {one_line(line)}")
    click.echo(f"{one_line(checked)} checked: {'not sound' if damage else 'sound'}.")
    return 1 if damage else 0
