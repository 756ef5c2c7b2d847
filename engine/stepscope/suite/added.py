"""This module merges the tables of `--with FILE` into a suite's own."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from stepscope import plugins
from stepscope.data import Json
from stepscope.suite.model_api import model_table
from stepscope.suite.models import ModelConfig
from stepscope.suite.plugin_scope import scope_for
from stepscope.suite.schema import BrowserOptions, Limits, RunOptions
from stepscope.suite.section import Section
from stepscope.suite.setups import Setup
from stepscope.suite.source import Source


class _Added(Section):
    run: RunOptions = RunOptions()
    limits: Limits = Limits()
    browser: BrowserOptions = BrowserOptions()
    models: dict[str, Annotated[ModelConfig, BeforeValidator(model_table)]] = Field(default_factory=dict)
    setups: dict[str, Setup] = Field(default_factory=dict)


def merged(data: Json, added: Source) -> tuple[Json, list[Path]]:
    """The added tables are validated first, so that their paths and plug-ins are beside their own file.

    The files of those plug-ins are returned too.
    """
    own = {key: value for key, value in added.data.items() if key in _Added.known_keys()}
    with plugins.within(scope_for(None, added.folder)) as scope:
        valid = _Added.model_validate(own, context={"folder": added.folder})
    data = dict(data)
    tables: Json = {**added.data, "models": valid.models, "setups": valid.setups}
    for key, table in tables.items():
        if isinstance(before := data.get(key, {}), dict):  # Anything else is refused with the suite.
            data[key] = before | table
    if scope.files or scope.objects:
        found = {"folder": scope.folder if scope.files else None, "objects": scope.objects}
        data["plugin_scope"] = found | (data.get("plugin_scope") or {})
    return data, list(scope.files)
