"""The command that proves a suite's graders: `check`."""

from pathlib import Path

import click

from stepscope_tui.commands import options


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
    from stepscope import controls, runs
    from stepscope.suite.load import load
    from stepscope.suite.source import find
    from stepscope_tui import listings

    source = find(suite)
    resolved = load(source, tasks=tasks, jobs=jobs)
    proofs = controls.prove(resolved, runs.host_for(db, source.file, sandbox), listings.print_proof)
    listings.print_proof_total(proofs)
    return 0 if all(proof.holds for proof in proofs) else 1
