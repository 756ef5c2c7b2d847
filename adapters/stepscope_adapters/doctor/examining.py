"""Decides which checks to make, and which of them a run depends on."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from stepscope.keys import Keys
from stepscope.plan import kind_of, plan
from stepscope.suite.load import api_of
from stepscope.suite.models import ModelConfig
from stepscope.suite.schema import Suite
from stepscope.suite.secrets import Secrets
from stepscope_adapters.doctor import endpoints, machine
from stepscope_adapters.doctor.finding import Finding, found

_NOT_FOR_THIS = "this suite does not need it"


def examine(db: Path, suite: Suite | None, *, install: bool, offline: bool) -> Iterator[Finding]:
    """Without a suite, what `demo` uses is needed, and every key that is set is tried."""
    named = [config.api_key_env or "" for config in suite.models.values()] if suite else []
    keys = Keys(os.environ.get(variable, "") for variable in (*named, *endpoints.KEYS))
    of_suite = Keys.of(suite) if suite else Keys()
    for finding in _findings(db, suite, install, offline):
        yield replace(finding, detail=keys.scrub_text(of_suite.scrub_text(finding.detail)))


def _findings(db: Path, suite: Suite | None, install: bool, offline: bool) -> Iterator[Finding]:
    cast = _cast(suite) if suite else {}
    models = {name: config for of_kind in cast.values() for name, config in of_kind.items()}

    def tool(what: str, needed: bool, check: Callable[[], str], fetch: Callable[[], None]) -> Finding:
        def ready() -> str:
            if install and needed:
                fetch()
            return check()

        return found(what, ready, None if needed else _NOT_FOR_THIS)

    browses = not suite or bool(cast.keys() & {"browser", "artifact"})
    yield tool("browser", browses, machine.browser, machine.install_browser)
    confines = any(not api_of(config).scripted for config in cast.get("coding", {}).values())
    yield found("sandbox", machine.sandbox, None if confines else "needed only for a model's coding tasks")
    yield found("git", machine.git, None if not suite or "coding" in cast else _NOT_FOR_THIS)
    yield found("ffmpeg", machine.ffmpeg, "needed only to record an MP4")
    local = not suite or any(config.api == "local" for config in models.values())
    yield tool("local model", local, machine.local_model, machine.install_local_model)
    yield found("store", partial(machine.store, db))
    if suite is None:
        yield from _keys(offline)
    secrets = Secrets(suite.secrets if suite else {})
    for name, config in models.items():
        if config.api != "local" and not api_of(config).scripted:
            yield found(f"model {name}", partial(endpoints.of_model, config, secrets, offline=offline))


def _cast(suite: Suite) -> dict[str, dict[str, ModelConfig]]:
    """The models that a run would call, by kind of task."""
    cast: dict[str, dict[str, ModelConfig]] = {}
    for entry in plan(suite.model_copy(update={"run": suite.run.model_copy(update={"repeat": 1})})):
        names = kind_of(entry.kind).cast(suite, entry)
        cast.setdefault(entry.kind, {}).update({name: suite.models[name] for name in names})
    return cast


def _keys(offline: bool) -> Iterator[Finding]:
    for variable in filter(endpoints.is_set, endpoints.KEYS):
        check = partial(endpoints.of_key, variable, offline=offline)
        yield found(endpoints.KEYS[variable], check, "needed only for this provider's models")
    if unset := [variable for variable in endpoints.KEYS if not endpoints.is_set(variable)]:
        yield Finding("keys", "note", f"not set: {', '.join(unset)}; export one to use its provider's models")
