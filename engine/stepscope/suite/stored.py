"""Makes the suite of an earlier release's run fit today's tables."""

from typing import Any

from stepscope import plugins
from stepscope.suite.model_api import keys_of

# Every `[models]` table once took all of these keys, whatever its API.
_ONCE_SHARED = frozenset(
    {"model", "base_url", "api_key_env", "headers", "price", "usd_per_hour", "text_helper", "head"}
    | {"max_options", "max_bytes", "text_only", "overflow"}
    | {"max_tokens", "temperature", "seed", "reasoning_effort", "params"}
    | {"concurrency", "requests_per_minute", "timeout_seconds", "retry_seconds"}
    | {"command", "folder", "reads", "env", "pass_env", "stall_seconds"}
)


def ignored_keys(table: Any) -> set[str]:
    """The keys of a `[models]` table that its API once took and ignored. It imports only installed APIs."""
    api = table.get("api") if isinstance(table, dict) else None
    if not (isinstance(api, str) and api in plugins.installed("apis")):
        return set()
    return set(table) & _ONCE_SHARED - keys_of(api)


def without_ignored_keys(table: Any) -> Any:
    ignored = ignored_keys(table)
    return {key: value for key, value in table.items() if key not in ignored} if ignored else table
