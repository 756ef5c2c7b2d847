"""This module finds what `resume` takes anew from the suite's file: the `[models]` keys that mend a run."""

from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope.log import events as ev
from stepscope.log.outcomes import Reason
from stepscope.store.reader import StoreReader
from stepscope.suite.load import model_in
from stepscope.suite.schema import Suite
from stepscope.suite.source import files_of_run
from stepscope.suite.stored import ignored_keys

# These say what a call costs and how it travels, and leave the answers as they are.
_NEUTRAL = {"price", "usd_per_hour", "concurrency", "requests_per_minute", "timeout_seconds", "retry_seconds"}
# A server may have rejected these. They can change only while no result depends on them.
_SAMPLING = {"max_tokens", "temperature", "seed", "reasoning_effort", "params"}


def revise(store: StoreReader, run_id: str, suite: Suite) -> tuple[dict[str, Json], list[ev.Noticed]]:
    """The keys that the file now gives other values, by model, and what to tell the user."""
    start = store.start(run_id)
    try:
        source = files_of_run(start.suite_file, start.with_file)
        tables = {name: model_in(source, name) for name in suite.models}
    except BadInput as error:
        return {}, [ev.Noticed(text=f"the run goes on with its stored suite alone, because of {error}")]
    cut_off = any(attempt.reason is Reason.TRUNCATED for attempt in store.attempts(run_id))
    answered, changes, notices = store.answered(run_id), {}, []
    for name, old in suite.models.items():
        new = tables[name]
        if new is None or (new.api, new.model) != (old.api, old.model):
            continue
        was, now = old.model_dump(mode="json"), new.model_dump(mode="json")
        for key in sorted(ignored_keys(source.tables("models")[name])):
            notices.append(ev.Noticed(text=f"models.{name}.{key} is ignored by api {old.api!r}; remove it"))
        keys = set(_NEUTRAL if name in answered else _NEUTRAL | _SAMPLING)
        if cut_off and (now.get("max_tokens") or 0) > (was.get("max_tokens") or 0):
            keys.add("max_tokens")
        if changed := {key for key in keys if now.get(key) != was.get(key)}:
            changes[name] = {key: now.get(key) for key in sorted(changed)}
            text = f"{name} was resumed with the suite's new {', '.join(sorted(changed))}"
            notices.append(
                ev.Noticed(text=text, changes_results=name in answered and "max_tokens" in changed)
            )
    return changes, notices
