"""Claude Code saves its own commands and notices as a user's messages. This tells them from a person's."""

import re

from stepscope.data import Json
from stepscope_adapters.formats.fields import table, words
from stepscope_adapters.json_access import dig

NOTICE = "<task-notification>"
"""Opens the news of work in the background."""

_NOT_TYPED = ("isMeta", "isSynthetic", "isCompactSummary")
_COMMAND = ("<command-name>", "<command-message>")
_PRINTED = ("<local-command-stdout>", "<local-command-stderr>")
_CAVEAT = ("<local-command-caveat>", "Caveat: The messages below")


def conversation(rows: list[Json]) -> list[Json]:
    """Without commands such as /clear and /exit, and with what was typed while the agent worked."""
    kept: list[Json] = []
    for row in rows:
        if dig(row, "attachment", "type") == "queued_command":
            queued = table(row, "attachment")
            row = queued | row | {"type": "user", "message": {"content": queued.get("prompt")}}
        text = _text(row)
        if text.startswith(_PRINTED):
            if kept and _text(kept[-1]).startswith(_COMMAND):
                kept.pop()
        elif not (row.get("isMeta") and text.startswith(_CAVEAT)):
            kept.append(row)
    return kept


def prompt(row: Json) -> str:
    """A slash command reads as it was typed."""
    text = _text(row)
    if not text.startswith(_COMMAND):
        return text
    parts = re.findall(r"<command-(?:name|args)>(.*?)(?:</command-|\Z)", text, re.DOTALL)
    return " ".join(parts).strip() or text


def by_a_person(row: Json) -> bool:
    if origin := dig(row, "origin", "kind"):
        return bool(origin == "human")
    return not any(map(row.get, _NOT_TYPED)) and not _text(row).startswith(NOTICE)


def _text(row: Json) -> str:
    return words(dig(row, "message", "content")) if row.get("type") == "user" else ""
