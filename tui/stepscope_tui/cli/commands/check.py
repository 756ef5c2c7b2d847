"""`stepscope check` proves the graders of a suite."""

from pathlib import Path

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.runs import controls, start
    from stepscope.suite.load import load
    from stepscope.suite.source import find
    from stepscope_tui.cli import listings


@click.command("check")
@click.argument("suite")
@options.tasks
@options.jobs
@options.sandbox
@options.common
def command(suite: str, tasks: tuple[str, ...], jobs: int | None, sandbox: bool, db: Path) -> int:
    """Prove each task: its start must fail, and its solution must pass.

    Calls no model and stores nothing.
    """
    source = find(suite)
    resolved = load(source, tasks=tasks, jobs=jobs)
    proofs = controls.check(resolved, start.host_for(db, source.file, sandbox), listings.print_proof)
    listings.print_proof_total(proofs)
    return 0 if all(proof.holds for proof in proofs) else 1
