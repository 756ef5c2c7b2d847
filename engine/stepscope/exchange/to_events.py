"""This module turns a trajectory into the events that an attempt of ours would have logged."""

import time
from collections.abc import Iterator

from stepscope.data import Blob, to_json
from stepscope.exchange.trajectory import Trajectory, Turn
from stepscope.log import events as ev

DONE = "DONE"
REPLY = "reply"
"""The operation of a step that neither calls a tool nor claims done."""


def stated(trajectory: Trajectory, file: str) -> ev.Imported:
    """What the file says of the whole attempt, but for its system prompt."""
    return ev.Imported(
        format=trajectory.format,
        file=file,
        claim=trajectory.claim,
        timed=any(turn.seconds is not None for turn in trajectory.turns),
        seconds=trajectory.seconds,
        model_calls=trajectory.model_calls,
        tool_calls=len(trajectory.calls),
        notes=trajectory.notes,
        agent=trajectory.agent,
        agent_version=trajectory.agent_version,
        session=trajectory.session,
        **vars(trajectory.usage),
    )


def events(
    trajectory: Trajectory, attempt_id: str, planned: ev.Planned, imported: ev.Imported
) -> Iterator[ev.AttemptEvent]:
    start = trajectory.started_at or time.time()

    def placed(event: ev.AttemptEvent, step: int, clock: float) -> ev.AttemptEvent:
        return event.model_copy(
            update={"attempt_id": attempt_id, "step": step, "clock": clock, "at": start + clock}
        )

    yield placed(ev.AttemptStarted(planned=planned, goal=trajectory.goal, limits={}), 0, 0)
    system = Blob.of(trajectory.system) if trajectory.system else None
    yield placed(imported.model_copy(update={"system": system}), 0, 0)
    clock = 0.0
    for n, turn in enumerate(trajectory.turns, 1):
        seconds = turn.seconds or 0
        yield placed(ev.StepStarted(timed=turn.seconds is not None), n, clock)
        following = [*_ran(turn), *turn.verdicts, *turn.told, *([turn.took_over] if turn.took_over else [])]
        # A step lasts until its last event, so that one stands at its end.
        answered = clock + (
            min(seconds, turn.model_seconds or turn.answered_after or 0) if following else seconds
        )
        yield placed(_called(turn, planned.model, trajectory.format), n, answered)
        if turn.replaced:
            yield placed(turn.replaced, n, answered)
        yield placed(_decided(turn), n, answered)
        clock += seconds
        for event in following:
            yield placed(event, n, clock)
        if trajectory.diff and n == len(trajectory.turns):
            yield placed(ev.Changed(diff=Blob.of(trajectory.diff)), n, clock)
    claim = f"its file says: {trajectory.claim}" if trajectory.claim else "its file does not say how it ended"
    ended = ev.AttemptEnded(outcome=None, reason=trajectory.reason, detail=f"imported, not graded; {claim}")
    yield placed(ended, 0, max(clock, trajectory.seconds or 0))


def _called(turn: Turn, model: str, source: str) -> ev.Called:
    """These files hold a conversation and not the requests, so the request stays empty."""
    calls = [{"name": call.tool, "arguments": call.arguments} for call in turn.calls]
    return ev.Called(
        role="player",
        model=model,
        model_version=turn.model,
        request=Blob(b""),
        reply=Blob(to_json({"text": turn.said, "tool_calls": calls})),
        reasoning=Blob.of(turn.reasoning) if turn.reasoning else None,
        seconds=turn.model_seconds,
        input_tokens=turn.usage.input_tokens,
        output_tokens=turn.usage.output_tokens,
        cost_usd=turn.usage.cost_usd,
        cost_source=None if turn.usage.cost_usd is None else f"{source} file",
    )


def _decided(turn: Turn) -> ev.Decided:
    return turn.decided or ev.Decided(
        operation=turn.calls[0].tool if turn.calls else DONE if turn.claims_done else REPLY,
        target="\n".join(call.command for call in turn.calls) or None,
        text=turn.said or None,
    )


def _ran(turn: Turn) -> Iterator[ev.Ran]:
    for call in turn.calls:
        yield ev.Ran(
            tool=call.tool,
            command=call.command,
            output=Blob.of(call.output or ""),
            exit_code=call.exit_code,
            arguments=None if call.arguments == {"command": call.command} else Blob(to_json(call.arguments)),
            answered=call.output is not None,
        )
