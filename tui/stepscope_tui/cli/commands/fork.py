"""`stepscope fork` goes on from a stored step as a new run."""

from typing import Any

import click

from stepscope_tui.cli import options
from stepscope_tui.cli.deferred import deferred_imports

with deferred_imports():
    from stepscope.log.events import Choice
    from stepscope.runs import fork
    from stepscope.store.reader import StoreReader
    from stepscope_tui.cli import session


@click.command("fork")
@click.argument("attempt_id", metavar="ATTEMPT")
@click.option("--step", type=click.IntRange(1), required=True, metavar="N", help="The step to decide anew.")
@click.option("--model", metavar="NAME", help="Who goes on. Default: the same model.")
@click.option("--choose", metavar="OPERATION[:TARGET]", help="For a browser step, such as CLICK:12 or DONE.")
@click.option("--text", help="What to type, or a message to a coding agent.")
@options.sandbox
@options.plain
@options.common
def command(
    attempt_id: str, step: int, model: str | None, choose: str | None, text: str | None, **flags: Any
) -> int:
    """Go on from a stored step with another choice or model, as a new run."""
    db = flags.pop("db")
    with StoreReader(db) as store:
        attempt_id = store.attempt_id(attempt_id)
    operation, _, target = (choose or "").partition(":")
    choice = Choice(operation=operation.upper(), target_key=target or None, text=text) if choose else None
    message = None if choose else text
    lock = fork.begin(
        db, attempt_id, step, model=model, choice=choice, message=message, sandbox=flags["sandbox"]
    )
    return session.drive(db, lock, options.launch(flags), **flags)
