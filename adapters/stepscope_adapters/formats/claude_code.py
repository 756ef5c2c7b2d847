"""This module reads claude Code's `--output-format stream-json`, and the transcripts that it saves."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from stepscope.data import Json
from stepscope.exchange.trajectory import Trajectory, TrajectoryUsage, Turn
from stepscope.log import events as ev
from stepscope.log.outcomes import Reason
from stepscope_adapters.formats import claude_code_prompts
from stepscope_adapters.formats.draft import Draft, joined
from stepscope_adapters.formats.fields import amount, count, name, objects, table, tool_call, unix_time, words
from stepscope_adapters.json_access import dig, parsed, string

_FEEDBACK = "Stop hook feedback:"
_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_MODEL_TOKENS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")
_ENDINGS = {
    "success": Reason.DONE,
    "error_max_turns": Reason.TURN_LIMIT,
    "error_max_budget_usd": Reason.COST_LIMIT,
    "error_during_execution": Reason.INTERRUPTED,
}


class ClaudeCodeFormat:
    """Reads what `claude -p --output-format stream-json` prints, and the transcripts that it saves."""

    name = "Claude Code (stream-json or a saved transcript)"

    def recognises(self, row: Json) -> bool:
        kind = row.get("type")
        if kind in ("user", "assistant"):
            return "content" in table(row, "message")
        if kind == "system":
            return row.get("subtype") == "init" and "session_id" in row
        return kind == "result" and "num_turns" in row

    def read(self, rows: list[Json]) -> Iterator[Trajectory]:
        """Streams that were appended to one file are several trajectories. A transcript is one."""
        saved = any("sessionId" in row or "parentUuid" in row for row in rows)
        sessions: dict[str | None, list[Json]] = defaultdict(list)
        session = None
        for row in rows:
            session = None if saved else name(row.get("session_id")) or session
            sessions[session].append(row)
        return (_Session(saved).read(own) for own in sessions.values() if any(map(self.recognises, own)))


class _Session:
    def __init__(self, saved: bool) -> None:
        form = "claude-transcript" if saved else "claude-stream"
        self._saved = saved
        self._trajectory = Trajectory(form, "claude-code", counts_cache_apart=True)
        self._draft = Draft(self._trajectory)
        self._replies: dict[str, Turn] = {}
        self._outputs: dict[str, int | None] = {}
        """By reply: its true count of output tokens, where the file has it."""
        self._streaming: str | None = None
        self._seen: set[str] = set()
        self._stated: TrajectoryUsage | None = None
        self._covered = 0
        """How many turns the stated totals were written after."""
        self._seconds: float | None = None

    def read(self, rows: list[Json]) -> Trajectory:
        trajectory, turns = self._trajectory, self._draft.turns
        if all(row.get("isSidechain") for row in rows if ClaudeCodeFormat().recognises(row)):
            self._draft.notes.append("a subagent's transcript; its parent's totals may include it")
            rows = [row | {"isSidechain": False} for row in rows]  # in its own file it is the agent
        for row in claude_code_prompts.conversation(rows):
            if self._is_new(row.get("uuid")):
                self._take(row)
        if not self._saved:
            for reply_id, turn in self._replies.items():
                turn.usage = replace(turn.usage, output_tokens=self._outputs.get(reply_id))
        elif not self._stated and len(self._outputs) < len(self._replies):
            self._draft.notes.append("output tokens are a lower bound: some replies hold only a placeholder")
        if self._stated and (later := turns[self._covered :]):
            if self._stated.cost_usd is not None:
                self._draft.notes.append(f"it had cost ${self._stated.cost_usd:.6f} before its last steps")
            self._stated, self._seconds = (
                TrajectoryUsage.sum([self._stated, *(turn.usage for turn in later)]),
                None,
            )
        if not self._saved and (not self._stated or self._covered < len(turns)):
            self._draft.notes.append("the stream ends without a result")
        if self._saved and turns and turns[-1].claims_done and not turns[-1].told and not trajectory.claim:
            trajectory.claim, trajectory.reason = "the agent ended its turn", Reason.DONE
        trajectory.model_calls = len(turns) if turns or not self._stated else None
        return self._draft.finished(self._stated, self._seconds)

    def _is_new(self, given: object) -> bool:
        """A resumed session writes some of its rows again."""
        if not isinstance(given, str):
            return True
        new = given not in self._seen
        self._seen.add(given)
        return new

    def _take(self, row: Json) -> None:
        trajectory, at = self._trajectory, unix_time(row.get("timestamp") or row.get("written_at"))
        if not trajectory.session and (session := name(row.get("sessionId") or row.get("session_id"))):
            trajectory.session = "/".join(filter(None, [session, name(row.get("agentId"))]))
        version = string(row.get("claude_code_version")) or string(row.get("version"))
        trajectory.agent_version = trajectory.agent_version or version
        match row.get("type"), row.get("subtype"):
            case "assistant", _:
                self._assistant(row, at)
            case "user", _:
                self._user(row, at)
            case "stream_event", _:
                self._stream_event(row)
            case "system", "init":
                trajectory.model = trajectory.model or string(row.get("model"))
                self._draft.waited(at)
            case "system", "hook_response" if row.get("hook_event") == "Stop":
                self._draft.passes(at)
                self._judge(*_stop_verdict(row))
            case "system", "stop_hook_summary":
                self._draft.passes(at)
                self._summary(row)
            case "cost-state", _:
                self._totals(row, amount(row.get("totalCostUSD")))
            case "result", _:
                self._result(row)

    def _assistant(self, row: Json, at: float | None) -> None:
        """One reply is written as a row per block, each with the same id and usage."""
        message = table(row, "message")
        if message.get("model") == "<synthetic>":  # Claude Code's own words, which no model was asked for
            if row.get("is_api_error_message") or row.get("isApiErrorMessage"):
                self._trajectory.claim, self._trajectory.reason = (
                    words(message.get("content")),
                    Reason.API_ERROR,
                )
            return
        reply_id = name(message.get("id")) or f"#{len(self._replies)}"
        if (turn := self._replies.get(reply_id)) is None:
            turn = self._replies[reply_id] = self._draft.replied(Turn(model=string(message.get("model"))), at)
            self._trajectory.claim, self._trajectory.reason = None, Reason.INTERRUPTED
        self._draft.passes(at)
        turn.usage = _usage(table(message, "usage"), _TOKENS, row.get("costUSD")).over(turn.usage)
        if message.get("stop_reason"):
            self._outputs[reply_id] = turn.usage.output_tokens
        if not turn.said.endswith(said := words(message.get("content"))):
            turn.said = joined(turn.said, said)
        for block in objects(message, "content"):
            turn.reasoning = joined(turn.reasoning, string(block.get("thinking")) or "")
            if block.get("type") == "tool_use" and self._is_new(block.get("id")):
                self._draft.called(
                    turn, tool_call(block.get("name"), block.get("input")), name(block.get("id"))
                )
        stopped = message.get("stop_reason") in (None, "end_turn", "stop_sequence")
        turn.claims_done = stopped and not turn.calls and not _of_subagent(row)

    def _user(self, row: Json, at: float | None) -> None:
        for block in objects(row, "message", "content"):
            if block.get("type") == "tool_result":
                output = words(block.get("content"))
                failed = re.match(r"Exit code (\d{1,3})\b", output)
                status = 0 if not block.get("is_error") else int(failed[1]) if failed else None
                self._draft.answered(name(block.get("tool_use_id")), output, status)
        text, turns = claude_code_prompts.prompt(row), self._draft.turns
        if text.startswith(_FEEDBACK) and turns:
            self._draft.heard(text, "hooks", at)
            if not self._blocked():
                self._judge("block", text.removeprefix(_FEEDBACK).strip())
        elif text and not _of_subagent(row) and claude_code_prompts.by_a_person(row):
            self._draft.waited(at)
            self._draft.heard(text, "person")
        else:
            if text and turns and turns[-1].claims_done and not text.startswith(claude_code_prompts.NOTICE):
                self._draft.waited(at)  # a resume, maybe days later, opens with Claude Code's own words
            self._draft.heard(text, "harness", at)

    def _stream_event(self, row: Json) -> None:
        event = table(row, "event")
        if event.get("type") == "message_start":
            self._streaming = name(dig(event, "message", "id"))
        reply_id = name(row.get("api_message_id")) or self._streaming
        if event.get("type") == "message_delta" and reply_id:
            self._outputs[reply_id] = count(dig(event, "usage", "output_tokens"))

    def _summary(self, row: Json) -> None:
        """Its `hookErrors` holds the reasons of blocks too, but a block has already sent its feedback."""
        if not self._blocked():
            errors = words(row.get("hookErrors"))
            self._judge("error" if errors else "allow", errors)

    def _blocked(self) -> bool:
        return any(judged.verdict == "block" for turn in self._draft.turns[-1:] for judged in turn.verdicts)

    def _judge(self, verdict: Literal["allow", "block", "error"], reason: str) -> None:
        for turn in self._draft.turns[-1:]:
            turn.verdicts.append(ev.HookVerdict(hook="Stop", verdict=verdict, reason=reason, seconds=None))

    def _result(self, row: Json) -> None:
        if not self._draft.turns and not row.get("is_error") and string(row.get("result")):
            self._draft.notes.append("holds only the result; record the steps with stream-json")
        self._totals(row, amount(row.get("total_cost_usd")))
        if (milliseconds := amount(row.get("duration_ms"))) is not None:
            self._seconds = (self._seconds or 0) + milliseconds / 1000
        subtype = string(row.get("subtype")) or "success"
        if subtype == "success" and row.get("is_error"):
            subtype = f"error: {words(row.get('result'))}"
        self._trajectory.claim, self._trajectory.reason = subtype, _ENDINGS.get(subtype, Reason.API_ERROR)

    def _totals(self, row: Json, cost: float | None) -> None:
        by_model = [_usage(table(used), _MODEL_TOKENS) for used in table(row, "modelUsage").values()]
        stated = TrajectoryUsage.sum(by_model) if by_model else _usage(table(row, "usage"), _TOKENS)
        stated = replace(stated, cost_usd=cost)
        # Some versions count from zero after a resume. Such totals are smaller than the replies' own.
        shown = sum(turn.usage.input_tokens or 0 for turn in self._draft.turns)
        if self._stated and self._covered < len(self._draft.turns) and (stated.input_tokens or 0) < shown:
            stated = TrajectoryUsage.sum([self._stated, stated])
        self._stated, self._covered = stated, len(self._draft.turns)
        guessed = any(dig(used, "costBasis") == "unknown" for used in table(row, "modelUsage").values())
        note = "Claude Code did not know a model's price, so the cost is its guess"
        if (guessed or row.get("hasUnknownModelCost")) and note not in self._draft.notes:
            self._draft.notes.append(note)


def _of_subagent(row: Json) -> bool:
    return bool(row.get("parent_tool_use_id") or row.get("isSidechain"))


def _usage(given: Json, names: tuple[str, ...], cost: object = None) -> TrajectoryUsage:
    fresh, read, written, output = (count(given.get(key)) for key in names)
    whole = None if fresh is None else fresh + (read or 0) + (written or 0)
    return TrajectoryUsage(whole, read, written, output, amount(cost))


def _stop_verdict(row: Json) -> tuple[Literal["allow", "block", "error"], str]:
    answer = parsed(string(row.get("stdout")) or string(row.get("output")) or "")
    if dig(answer, "decision") == "block":
        return "block", words(dig(answer, "reason"))
    if row.get("exit_code") == 2:
        return "block", words(row.get("stderr")).strip()
    if row.get("outcome") in ("error", "cancelled"):
        return "error", words(row.get("stderr")).strip() or row["outcome"]
    return "allow", ""
