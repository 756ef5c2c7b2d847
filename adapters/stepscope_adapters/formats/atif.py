"""This module reads Harbor's Agent Trajectory Interchange Format, with what our export adds to `extra`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from stepscope.data import Json
from stepscope.exchange.trajectory import Trajectory, TrajectoryUsage, Turn
from stepscope.log import events as ev
from stepscope.log.outcomes import Reason
from stepscope_adapters import json_access
from stepscope_adapters.formats.draft import Draft, joined
from stepscope_adapters.formats.fields import (
    amount,
    count,
    exit_code,
    name,
    objects,
    table,
    tool_call,
    unix_time,
    words,
)
from stepscope_adapters.json_access import dig, string

OURS = "stepscope"

_FINISHING = ("finish", "mark_task_complete", "submit", "task_complete")
_DECISION = (
    "operation",
    "target",
    "target_key",
    "probabilities",
    "target_probabilities",
    "secret",
    "by",
    "model",
)
_VERDICT = ("hook", "verdict", "reason", "opinion", "fingerprint", "probabilities", "grader_passed")


class AtifFormat:
    """Reads Harbor's Agent Trajectory Interchange Format, which `export` also writes."""

    name = "ATIF"

    def recognises(self, row: Json) -> bool:
        stamped = (string(row.get("schema_version")) or "").startswith("ATIF-")
        return stamped or {"step_id", "source"} <= table(row, "steps", 0).keys()

    def read(self, rows: list[Json]) -> Iterator[Trajectory]:
        return (_trajectory(row) for row in rows if self.recognises(row))


def _trajectory(root: Json) -> Trajectory:
    trajectory = Trajectory(
        "atif",
        string(dig(root, "agent", "name")) or "agent",
        name(dig(root, "agent", "version")),
        string(dig(root, "agent", "model_name")),
        session=name(root.get("trajectory_id")) or name(root.get("session_id")),
        model_calls=0,
    )
    ours = table(root, "extra") if dig(root, "extra", "exported_by") == OURS else {}
    draft, steps = Draft(trajectory), objects(root, "steps")
    for step in steps:
        message = words(step.get("message"))
        at = (
            None if ours and draft.turns else unix_time(step.get("timestamp"))
        )  # our steps state their seconds
        if step.get("source") == "agent" and not step.get("is_copied_context"):
            _reply(draft, step, bool(ours))
        elif step.get("source") == "system" and not draft.turns:
            draft.instructed(joined(message, *_outputs(step)))
        else:
            by = dig(step, "extra", "by") if ours else None
            draft.heard(joined(message, *_outputs(step)), by if by in ("hooks", "person") else "harness", at)

    if odd := sum(step.get("source") not in ("agent", "user", "system") for step in steps):
        draft.notes.append(f"steps whose source is not agent, user or system were read as messages ({odd})")
    last = draft.turns[-1] if draft.turns else Turn()
    if last.claims_done or any(call.tool in _FINISHING for call in last.calls):
        trajectory.claim, trajectory.reason = "the agent says it is done", Reason.DONE
    results = (result for step in steps for result in objects(step, "observation", "results"))
    if subagents := sum(len(objects(result, "subagent_trajectory_ref")) for result in results):
        draft.notes.append(f"refers to subagents' trajectories ({subagents}), which are not among its steps")
    if continued := string(root.get("continued_trajectory_ref")):
        draft.notes.append(f"goes on in another file: {continued}")
    draft.finished(_usage(table(root, "final_metrics"), "total_"))
    if ours:
        _restore(trajectory, ours, _usage(table(root, "final_metrics"), "total_"))
    return trajectory


def _reply(draft: Draft, step: Json, ours: bool) -> None:
    calls = objects(step, "tool_calls")
    turn = Turn(
        said=words(step.get("message")),
        reasoning=words(step.get("reasoning_content")),
        usage=_usage(table(step, "metrics")),
        model=string(step.get("model_name")),
        claims_done=not calls,
    )
    draft.replied(turn, unix_time(step.get("timestamp")))
    made = count(step.get("llm_call_count"))
    draft.trajectory.model_calls = (draft.trajectory.model_calls or 0) + (1 if made is None else made)
    for given in calls:
        call = tool_call(given.get("function_name"), given.get("arguments"))
        if ours:
            call.tool = string(given.get("function_name")) or call.tool
            call.command = string(dig(given, "extra", "command")) or call.command
        draft.called(turn, call, name(given.get("tool_call_id")))
    for result in objects(step, "observation", "results"):
        output, status = words(result.get("content")), exit_code(dig(result, "extra", "exit_code"))
        if not draft.answered(name(result.get("source_call_id")), output, status):
            draft.heard(output)
    if ours:
        _restore_step(turn, table(step, "extra"))


def _outputs(step: Json) -> list[str]:
    return [words(result.get("content")) for result in objects(step, "observation", "results")]


def _usage(metrics: Json, prefix: str = "") -> TrajectoryUsage:
    return TrajectoryUsage(
        count(metrics.get(f"{prefix}prompt_tokens")),
        count(metrics.get(f"{prefix}cached_tokens")),
        count(dig(metrics, "extra", f"{prefix}cache_creation_input_tokens")),
        count(metrics.get(f"{prefix}completion_tokens")),
        amount(metrics.get(f"{prefix}cost_usd")),
    )


def _restore(trajectory: Trajectory, extra: Json, totals: TrajectoryUsage) -> None:
    """Even our own grade is only a claim here: this store has not seen the grader."""
    trajectory.task, trajectory.setup = string(extra.get("task")), string(extra.get("setup"))
    trajectory.model = string(extra.get("model")) or trajectory.model
    trajectory.repeat, trajectory.scripted = count(extra.get("repeat")) or 1, extra.get("scripted") is True
    trajectory.seconds, trajectory.diff = amount(extra.get("seconds")), string(extra.get("diff"))
    trajectory.model_calls = count(extra.get("model_calls"))
    if totals != TrajectoryUsage():
        trajectory.usage = totals  # a figure that is left out was unknown
    outcome, reason = string(extra.get("outcome")), string(extra.get("reason"))
    trajectory.claim = f"{outcome} ({reason})" if outcome else string(extra.get("claim"))
    if outcome and extra.get("assisted"):
        trajectory.claim = f"{trajectory.claim}, with help"
    own = [turn for turn in trajectory.turns if not turn.decided or turn.decided.by != "teacher"]
    for turn in own[-1:] or trajectory.turns[:1]:
        with suppress(ValidationError):
            turn.took_over = ev.TookOver(
                **_picked(table(extra, "took_over"), ("teacher", "reason", "detail"))
            )
    with suppress(ValueError):
        trajectory.reason = Reason(reason or Reason.INTERRUPTED)


def _restore_step(turn: Turn, extra: Json) -> None:
    turn.seconds, turn.model_seconds = amount(extra.get("seconds")), amount(extra.get("model_seconds"))
    turn.answered_after, turn.claims_done = None, False
    said = None if "expected" in extra else turn.said or None  # an item's message is only its label
    with suppress(ValidationError):
        turn.decided = ev.Decided(**_picked(extra, _DECISION), text=string(extra.get("text")) or said)
        if replaced := table(extra, "escalated") or table(extra, "overridden"):
            turn.replaced = ev.Decided(**_picked(replaced, (*_DECISION, "text")))
    for verdict in objects(extra, "verdicts"):
        with suppress(ValidationError):
            turn.verdicts.append(
                ev.HookVerdict(**_picked(verdict, _VERDICT), seconds=amount(verdict.get("seconds")))
            )


def _picked(given: Json, names: tuple[str, ...]) -> Json:
    """Probabilities must be numbers that the log's JSON can hold, which NaN is not."""
    return {
        key: given[key]
        for key in names
        if key in given and ("probabilities" not in key or _sound(given[key]))
    }


def _sound(value: Any) -> bool:
    return (
        all(map(_sound, value.values())) if isinstance(value, dict) else json_access.amount(value) is not None
    )
