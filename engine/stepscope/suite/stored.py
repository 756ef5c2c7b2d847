"""Makes the suite of an earlier release's run fit today's tables."""

from typing import Any

from stepscope import plugins
from stepscope.data import Json
from stepscope.suite.hooks import FunctionHookConfig, hook_named_by
from stepscope.suite.model_api import api_named, keys_of

# Every `[models]` table once took all of these keys, whatever its API.
_ONCE_SHARED = frozenset(
    {"model", "base_url", "api_key_env", "headers", "price", "usd_per_hour", "text_helper", "head"}
    | {"max_options", "max_bytes", "text_only", "overflow"}
    | {"max_tokens", "temperature", "seed", "reasoning_effort", "params"}
    | {"concurrency", "requests_per_minute", "timeout_seconds", "retry_seconds"}
    | {"command", "folder", "reads", "env", "pass_env", "stall_seconds"}
)
# The same held for the tables of hooks.
_ONCE_SHARED_BY_HOOKS = frozenset({"command", "verifier", "model", "rounds", "params"})


def upgraded(suite: Json) -> Json:
    """A stored suite without the keys that its models and hooks ignored, which are now refused."""
    models = {name: _model(table) for name, table in suite.get("models", {}).items()}
    return without_ignored_hook_keys({**suite, "models": models})


def without_ignored_hook_keys(suite: Json) -> Json:
    """A suite, stored or as it is written. Whatever has a wrong shape is left for validation to refuse."""
    if not isinstance(setups := suite.get("setups"), dict):
        return suite
    changed = {
        name: {**setup, "hooks": [_hook(table) for table in setup["hooks"]]}
        for name, setup in setups.items()
        if isinstance(setup, dict) and isinstance(setup.get("hooks"), list)
    }
    return {**suite, "setups": setups | changed}


def ignored_keys(table: Any) -> set[str]:
    """The keys of a `[models]` table that its API once took and ignored. It imports only installed APIs."""
    api = table.get("api") if isinstance(table, dict) else None
    if not (isinstance(api, str) and api in plugins.installed("apis")):
        return set()
    return set(table) & _ONCE_SHARED - keys_of(api)


def without_ignored_keys(table: Any) -> Any:
    ignored = ignored_keys(table)
    return {key: value for key, value in table.items() if key not in ignored} if ignored else table


def _model(table: Json) -> Json:
    table = without_ignored_keys(table)
    return api_named(table["api"]).upgraded(table) if table.get("api") in plugins.installed("apis") else table


def _hook(table: Any) -> Any:
    use = hook_named_by(table) if isinstance(table, dict) else None
    if not (isinstance(use, str) and use in plugins.installed("hooks")):
        return table
    config_type = getattr(plugins.load("hooks", use), "config_type", FunctionHookConfig)
    ignored = _ONCE_SHARED_BY_HOOKS - config_type.known_keys()
    return {key: value for key, value in table.items() if key not in ignored and value is not None}
