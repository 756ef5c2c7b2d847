"""Claude Code's model calls as the steps of an attempt."""

import asyncio
import re
from typing import Any

from stepscope.data import Blob, Json, to_json
from stepscope.kinds.coding import tools
from stepscope.kinds.coding.job import Job
from stepscope.log import events as ev
from stepscope.models.base import Call, ModelContext
from stepscope.suite.models import ModelConfig
from stepscope_adapters.agents.claude_code.reply import blocks_of, text_of
from stepscope_adapters.json_access import dig, string

REPLY = "reply"
"""The operation of a step that neither calls a tool nor claims done, such as a subagent's last."""

_MAIN_ARGUMENTS = ("command", "file_path", "notebook_path", "skill", "description")


class Turns:
    def __init__(self, job: Job, context: ModelContext[ModelConfig]) -> None:
        self._job, self._context = job, context
        self._awaited = False
        """The step under way has no reply yet."""
        self._said: str | None = None
        """A reply without a tool call. Only a stop shows it to be a claim of done."""
        self._running: dict[str, tuple[str, str]] = {}
        self._unrecorded: list[Call] = []
        self._in_order = asyncio.Lock()  # subagents call side by side
        self.answered = 0
        self.stop_reason: str | None = None

    async def before(self, request: Any) -> None:
        """Raises `StopAttempt` at a limit, before anything is paid for."""
        async with self._in_order:
            # The stream reports them too, but the request may get here first.
            for message in dig(request, "messages") or []:
                self.ran(message)
            if self.answered:
                await self._job.note_change()
            await self._open()
            self._job.attempt.check_money()

    async def after(self, message: Json, call: Call) -> None:
        """Commit a reply, which Claude Code has not seen yet."""
        self._unrecorded.append(call)
        async with self._in_order:
            await self._open()
            self.flush()
            self._awaited, self.stop_reason = False, string(message.get("stop_reason"))
            self.answered += 1
            calls = {str(block.get("id")): self._named(block) for block in blocks_of(message, "tool_use")}
            if calls:
                self._running |= calls
                await self._job.decided(text_of(message), list(calls.values()))
            else:
                self._said = text_of(message)
        if calls:
            await self._job.attempt.pace()

    def flush(self) -> None:
        """Record the calls that were paid for, also those that a limit left without a step of their own."""
        while self._unrecorded:
            self._context.record(self._unrecorded.pop(0))

    def ran(self, message: Any) -> None:
        for result in blocks_of(message, "tool_result"):
            if named := self._running.pop(str(result.get("tool_use_id")), None):
                output, status = text_of(result), None
                if not result.get("is_error"):
                    status = 0
                elif found := re.match(r"Exit code (\d{1,3})\b", output):
                    status = int(found[1])
                self._job.attempt.emit(
                    ev.Ran(tool=named[0], command=named[1], output=Blob.of(output), exit_code=status)
                )

    async def claim(self) -> str | None:
        """Commit the last reply as a claim of done, and return its words. None if it is no such reply."""
        async with self._in_order:
            said, self._said = self._said, None
            if said is not None:
                await self._job.decided(said, [])
            return said

    async def _open(self) -> None:
        if self._awaited:
            return
        if (said := self._said) is not None:
            self._said = None
            await self._job.attempt.commit(ev.Decided(operation=REPLY, text=said or None))
        self._job.begin_turn()
        self._awaited = True

    def _named(self, block: Json) -> tuple[str, str]:
        """A call as a tool and a command, in the built-in agent's words where it has them."""
        tool, arguments = str(block.get("name")).lower(), block.get("input")
        main = (string(dig(arguments, name)) for name in _MAIN_ARGUMENTS)
        command = next(filter(None, main), None) or to_json(arguments).decode()
        skill = self._job.setup.skill
        if tool == tools.SKILL and not (skill and command.removeprefix("/") == skill.name):
            tool = "other-skill"  # Claude Code has some of its own, and they are not what the setup measures
        return tool, command
