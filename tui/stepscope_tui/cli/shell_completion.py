"""What the shell offers for suites, runs and attempts. Click completes commands, flags and paths itself."""

import re
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Offer = Callable[[click.Context, str], list["CompletionItem"]]

_MAX_COUNT = 100
_RUNS = "SELECT id, suite, rowid AS age FROM runs UNION ALL SELECT name, suite, rowid FROM runs"
_ATTEMPTS = "SELECT id, task || ' ' || model, rowid AS age FROM attempts"

# A store may come from anywhere, and a shell would expand or split any other word.
_PLAIN_WORD = re.compile(r"\w[\w.+-]*")


class _Offering(click.types.StringParamType):
    def __init__(self, offer: Offer) -> None:
        self._offer = offer

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list["CompletionItem"]:
        return self._offer(ctx, incomplete)


def teach(command: click.Command) -> None:
    """A parameter's name says what it holds, so that no command has to."""
    offers: dict[str | None, Offer] = {
        "suite": _suites,
        **dict.fromkeys(("run_id", "run_ids", "earlier", "subject"), partial(_stored, _RUNS)),
        **dict.fromkeys(("attempt_id", "attempt_ids"), partial(_stored, _ATTEMPTS)),
    }
    for parameter in command.params:
        if parameter.name in offers and parameter.type is click.STRING:
            parameter.type = _Offering(offers[parameter.name])


def _suites(_context: click.Context, start: str) -> list["CompletionItem"]:
    from click.shell_completion import CompletionItem

    from stepscope import plugins

    built_in = [name for name in sorted(plugins.installed("suites")) if name.startswith(start)]
    if not built_in:
        return [CompletionItem(start, type="file")]
    # Bash takes either words or files, so the suites in this folder are offered as words.
    here = sorted(path.name for path in Path().glob("*.toml") if path.name.startswith(start))
    return [
        *(CompletionItem(name) for name in here if _PLAIN_WORD.fullmatch(name)),
        *(CompletionItem(name, help="built in") for name in built_in),
    ]


def _stored(rows: str, context: click.Context, start: str) -> list["CompletionItem"]:
    """Newest first. Plain SQLite, since a key press must neither migrate a store nor wait for one."""
    import sqlite3

    from click.shell_completion import CompletionItem

    from stepscope_tui.text import one_line

    typed = context.get_parameter_source("db") is click.core.ParameterSource.COMMANDLINE
    db: Path = (context if typed else context.find_root()).params["db"]
    sql = f"SELECT * FROM ({rows}) WHERE instr(id, ?) = 1 ORDER BY age DESC LIMIT {_MAX_COUNT}"
    try:
        with closing(sqlite3.connect(f"{db.resolve().as_uri()}?mode=rw", uri=True, timeout=0.2)) as store:
            found = {word: about for word, about, _ in store.execute(sql, [start])}
    except sqlite3.Error:
        return []
    return [
        CompletionItem(word, help=one_line(about, 60))
        for word, about in found.items()
        if _PLAIN_WORD.fullmatch(word)
    ]
