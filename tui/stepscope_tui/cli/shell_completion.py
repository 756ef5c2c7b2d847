"""This module completes the names of suites, runs and attempts. Click completes commands, flags and paths."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from stepscope_tui.cli.deferred import deferred_imports
from stepscope_tui.sanitiser import one_line

with deferred_imports():
    from stepscope import plugins
    from stepscope.store import id_lookup

Offer = Callable[[click.Context, str], list[CompletionItem]]

# A store may come from anywhere, and a shell would expand or split any other word.
_PLAIN_WORD = re.compile(r"\w[\w.+-]*")


class _Offering(click.types.StringParamType):
    def __init__(self, offer: Offer) -> None:
        self._offer = offer

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return self._offer(ctx, incomplete)


def add_to(command: click.Command) -> None:
    """Add completion to a command's parameters. A parameter's name says what it holds."""
    offers: dict[str | None, Offer] = {
        "suite": _suites,
        **dict.fromkeys(("run_id", "run_ids", "from_run", "subject"), partial(_stored, "runs")),
        **dict.fromkeys(("attempt_id", "attempt_ids"), partial(_stored, "attempts")),
    }
    for parameter in command.params:
        if parameter.name in offers and parameter.type is click.STRING:
            parameter.type = _Offering(offers[parameter.name])


def _suites(_context: click.Context, start: str) -> list[CompletionItem]:
    built_in = [name for name in sorted(plugins.installed("suites")) if name.startswith(start)]
    if not built_in:
        return [CompletionItem(start, type="file")]
    # Bash takes either words or files, so the suites in this folder are offered as words.
    here = sorted(path.name for path in Path().glob("*.toml") if path.name.startswith(start))
    return [
        *(CompletionItem(name) for name in here if _PLAIN_WORD.fullmatch(name)),
        *(CompletionItem(name, help="built in") for name in built_in),
    ]


def _stored(what: str, context: click.Context, start: str) -> list[CompletionItem]:
    typed = context.get_parameter_source("db") is click.core.ParameterSource.COMMANDLINE
    db: Path = (context if typed else context.find_root()).params["db"]
    found = id_lookup.runs(db, start) if what == "runs" else id_lookup.attempts(db, start)
    return [
        CompletionItem(word, help=one_line(about, 60))
        for word, about in found.items()
        if _PLAIN_WORD.fullmatch(word)
    ]
