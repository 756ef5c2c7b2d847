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


class PromptFilter:
    """This drops commands such as /clear and /exit, and keeps what was typed while the agent worked."""

    def __init__(self) -> None:
        self._command: list[Json] = []
        """A slash command, until the next row shows whether it went to the model."""

    def kept(self, row: Json) -> list[Json]:
        if dig(row, "attachment", "type") == "queued_command":
            queued = table(row, "attachment")
            row = queued | row | {"type": "user", "message": {"content": queued.get("prompt")}}
        text = _text(row)
        if row.get("isMeta") and text.startswith(_CAVEAT):
            return []
        before, self._command = self._command, [row] * text.startswith(_COMMAND)
        return [] if text.startswith(_PRINTED) else before + [row] * (not self._command)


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
