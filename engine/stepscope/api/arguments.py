"""Turns what a Python caller gives, such as a dict, a model's class or a lone name, into a suite's data."""

import os
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope.store.location import default_path
from stepscope.suite.expand import expanded
from stepscope.suite.source import Source, find

PathLike = str | os.PathLike[str]

SuiteLike = PathLike | Mapping[str, Any] | Source
"""A suite is a TOML file, a built-in name, `FORMAT:FOLDER`, or a dict with the keys of that file."""


def store_path(db: PathLike | None) -> Path:
    """The path is absolute, since the caller may change its folder while the store is in use."""
    return Path(db or default_path()).expanduser().absolute()


def source_of(suite: SuiteLike) -> Source:
    if isinstance(suite, Source):
        return suite
    if isinstance(suite, str | os.PathLike):
        return find(os.fspath(suite))
    if not isinstance(suite, Mapping):
        raise BadInput(f"a suite must be a path, a built-in name or a dict, and not {type(suite).__name__}")
    data = {"name": "suite", **_as_toml_gives(suite)}
    if isinstance(data.get("models"), dict):
        data["models"] = {name: _model_table(model) for name, model in data["models"].items()}
    return Source("the suite", data, Path.cwd())


def completed(source: Source, with_file: PathLike | None) -> Source:
    """The suite with the tables of `--with`, and written out, so that it has all its notices."""
    return expanded(source if with_file is None else source.adding(Path(with_file).expanduser()))


def listed(given: object) -> list[Any]:
    """One name or object stands for a list of one. Nobody means the letters of a string."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


class ExtraTables:
    """These are the `[models]` and `[setups]` tables for the objects that were given in place of names."""

    def __init__(self) -> None:
        self.models: Json = {}
        self._setups: Json = {}

    def model_names(self, given: object) -> list[str]:
        """A dict gives each model its name."""
        if not isinstance(given, Mapping):
            models = listed(given)
            return [self.model_name(model, taken=_names_among(models)) for model in models]
        self.models |= {name: _model_table(_as_toml_gives(model)) for name, model in given.items()}
        return list(given)

    def model_name(self, model: object, *, taken: Container[str] = ()) -> str:
        if isinstance(model, str | os.PathLike):
            return os.fspath(model)
        return _add(self.models, model, _model_table(model), taken)

    def setup_names(self, given: object) -> list[str]:
        """A hook stands for a setup with that one hook."""
        setups = listed(given)
        taken = {"plain", *_names_among(setups)}
        return [
            each if isinstance(each, str) else _add(self._setups, each, {"hooks": [{"use": each}]}, taken)
            for each in setups
        ]

    def added_to(self, source: Source) -> Source:
        if source.added:  # The objects win over the file's tables too.
            return replace(source, added=self.added_to(source.added))
        data = dict(source.data)
        for key, tables in (("models", self.models), ("setups", self._setups)):
            if tables and isinstance(own := data.get(key, {}), dict):  # anything else is refused on loading
                data[key] = own | tables
        return replace(source, data=data)


def _names_among(given: list[Any]) -> set[str]:
    return {each for each in given if isinstance(each, str)}


def _add(tables: Json, given: object, table: object, taken: Container[str]) -> str:
    """An object is named after its class or function, with a number if another has that name."""
    if given is None or isinstance(given, int | float | Mapping | list | tuple):
        raise BadInput(f"expected a name, a class, a function or an instance, and not {type(given).__name__}")
    name = first = getattr(given, "__name__", type(given).__name__).strip("<>")
    number = 1
    while name in taken or tables.setdefault(name, table) != table:
        name = f"{first}-{(number := number + 1)}"
    return name


def _model_table(model: object) -> object:
    return model if isinstance(model, dict) else {"api": model}


def _as_toml_gives(value: Any) -> Any:
    """Copy a value into dicts, lists and strings, so that the caller's own is never changed. Objects are
    kept.
    """
    if isinstance(value, Mapping):
        return {key: _as_toml_gives(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_toml_gives(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
