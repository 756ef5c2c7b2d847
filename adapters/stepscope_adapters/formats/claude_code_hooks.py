"""Finds the verdicts of Claude Code's hooks, which a stream and a transcript write differently."""

import re
from typing import Literal

from stepscope.data import Json
from stepscope.log import events as ev
from stepscope_adapters.formats.fields import words
from stepscope_adapters.json_access import dig, parsed, string

STOP = "Stop"

_REFUSED_CALL = re.compile(r"(?:Error: )?(PreToolUse:\S+) hook error: (.*)", re.DOTALL)


def verdict(hook: str, given: Literal["allow", "block", "error"], reason: str = "") -> ev.HookVerdict:
    return ev.HookVerdict(hook=hook, verdict=given, reason=reason.strip(), seconds=None)


def of_response(row: Json) -> ev.HookVerdict:
    hook = _named(row.get("hook_event"), row.get("hook_name"))
    if blocked := _printed_block(hook, string(row.get("stdout")) or string(row.get("output"))):
        return blocked
    if row.get("exit_code") == 2:
        return verdict(hook, "block", words(row.get("stderr")))
    if row.get("outcome") in ("error", "cancelled"):
        return verdict(hook, "error", words(row.get("stderr")).strip() or row["outcome"])
    return verdict(hook, "allow")


def of_attachment(given: Json) -> ev.HookVerdict | None:
    hook = _named(given.get("hookEvent"), given.get("hookName"))
    match given.get("type"):
        case "hook_blocking_error":
            reason = dig(given, "blockingError", "blockingError") or given.get("blockingError")
            return verdict(hook, "block", words(reason))
        case "hook_non_blocking_error":
            return verdict(hook, "error", words(given.get("stderr")))
        case "hook_cancelled":
            return verdict(hook, "error", "cancelled")
        case "hook_success" | "async_hook_response":
            return _printed_block(hook, string(given.get("stdout"))) or verdict(hook, "allow")
    return None


def of_failed_call(output: str) -> ev.HookVerdict | None:
    """A call that a hook refused may show nowhere but in its result."""
    found = _REFUSED_CALL.match(output)
    return verdict(found[1], "block", found[2]) if found else None


def _named(event: object, hook: object) -> str:
    return STOP if event == STOP else string(hook) or string(event) or "hook"


def _printed_block(hook: str, printed: str | None) -> ev.HookVerdict | None:
    answer = parsed(printed or "")
    if dig(answer, "decision") == "block":
        return verdict(hook, "block", words(dig(answer, "reason")))
    if dig(answer, "hookSpecificOutput", "permissionDecision") == "deny":
        return verdict(hook, "block", words(dig(answer, "hookSpecificOutput", "permissionDecisionReason")))
    return None
