"""Runs one attempt's conversation with Claude Code."""

import asyncio
import shlex
import signal
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from stepscope.attempt.suspension import monotonic
from stepscope.data import Json, to_json
from stepscope.errors import Fault, StopAttempt
from stepscope.kinds.coding.job import Job
from stepscope.kinds.coding.workspace import AgentSandbox
from stepscope.log.outcomes import Reason
from stepscope.models.base import ModelContext
from stepscope.suite.models import ServerConfig
from stepscope_adapters.agents.claude_code import command_line
from stepscope_adapters.agents.claude_code.config import ClaudeCodeConfig
from stepscope_adapters.agents.claude_code.stop_hook import StopHookBridge
from stepscope_adapters.agents.claude_code.turns import ChangeObserver, Turns
from stepscope_adapters.agents.claude_code.unmetered import unmetered
from stepscope_adapters.agents.program import Program
from stepscope_adapters.gateway.dialects import ANTHROPIC, MESSAGES
from stepscope_adapters.gateway.gateway import Gateway
from stepscope_adapters.gateway.response import Request, Response
from stepscope_adapters.gateway.upstream import Upstream
from stepscope_adapters.json_access import dig, parsed
from stepscope_adapters.sandbox import process

_LINGER_SECONDS = 3
_POLL_SECONDS = 0.05
_TIMED_OUT = 124
_INTERRUPTED = {form for n in (signal.SIGINT, signal.SIGTERM) for form in (-n, 128 + n)}
_LIMITS = {"max_turns": Reason.TURN_LIMIT, "budget_exhausted": Reason.COST_LIMIT}
_BY_STOP_REASON = {
    "max_tokens": Reason.TRUNCATED,
    "model_context_window_exceeded": Reason.CONTEXT_FULL,
    "refusal": Reason.REQUEST_REFUSED,
}


@dataclass
class _Heard:
    """What one process has printed."""

    at: float
    commands: Any = ()
    result: Json | None = None


class Session:
    """A session starts a Claude Code process for each prompt, and watches it until it ends."""

    def __init__(self, context: ModelContext[ClaudeCodeConfig], job: Job) -> None:
        self._context, self._job = context, job
        observer = ChangeObserver(job)
        self._turns = Turns(job, observer)
        self._gate = StopHookBridge(job, self._turns)
        upstream = Upstream(
            job.attempt, ANTHROPIC, context.name, _server(context.config), choose_model=True, one_table=True
        )
        # A stream that breaks off can be tried again only while Claude Code has had none of it.
        self._gateway = Gateway(observer, [upstream], steps=self._turns, streams=False)
        self._gateway.handlers = {"/stop": self._gate.stop, "/shell": self._shell}

    async def run(self) -> None:
        job, config, gateway = self._job, self._context.config, self._gateway
        program = Program(config)
        await job.workspace.add_untracked(command_line.project_files(job))
        readable = [*program.readable, command_line.SHELL_SHIM]
        place = job.workspace.agent_sandbox(readable, [gateway.serve], outside_image=True)
        async with place as sandbox, gateway:
            start = command_line.CommandLine(config, job, program, sandbox, gateway.token)
            start.write_home()
            # A request that starts with a slash would be taken for one of Claude Code's commands.
            prompts = [f"Request: {job.prompt}" if job.prompt.lstrip().startswith("/") else job.prompt]
            while prompts:
                self._turns.reserve()
                command = start.command(resume=bool(job.stops))
                heard = await self._prompt(sandbox, command, start.variables(), "\n\n".join(prompts))
                assert heard.result is not None
                prompts = [
                    own if (own := more.claude_code) and own[1:].split()[0] in heard.commands else more.prompt
                    for more in await self._gate.conclude(heard.result)
                ]

    async def _prompt(
        self, sandbox: AgentSandbox, command: str, variables: dict[str, str], prompt: str
    ) -> _Heard:
        """Raises unless the process ends by reporting success."""
        heard, errors = _Heard(monotonic()), process.Capture()
        async with sandbox.start(command, variables, apart=True) as running:
            assert running.stdin and running.stdout
            running.stdin.write(prompt.encode(errors="replace"))
            running.stdin.close()
            reading = [
                asyncio.create_task(self._listen(running.stdout, heard)),
                asyncio.create_task(errors.read(running.stderr)),
            ]
            try:
                await self._watch(running, heard)
                status = running.returncode
                process.kill(running)
                await asyncio.wait(reading, timeout=1)
            finally:
                for task in reading:
                    task.cancel()
        if heard.result is None:
            last_words = errors.text().strip().rpartition("\n")[2][:300]
            detail = f"Claude Code exited with status {status} and no result: {last_words}".removesuffix(": ")
            raise StopAttempt(Reason.INTERRUPTED, detail) if status in _INTERRUPTED else Fault(detail)
        self._take(heard.result)
        return heard

    async def _listen(self, stdout: asyncio.StreamReader, heard: _Heard) -> None:
        async for line in _lines(stdout):
            heard.at, event = monotonic(), parsed(line)
            match dig(event, "type"), dig(event, "subtype"):
                case "system", "init":
                    heard.commands = event.get("slash_commands") or ()
                case "user", _:
                    self._turns.see(MESSAGES.news({"messages": [event.get("message")]}))
                case "result", _:
                    heard.result = event

    async def _watch(self, running: asyncio.subprocess.Process, heard: _Heard) -> None:
        """The watchdog. Waiting for the model, a command or a hook is no stall: each has its own limit."""
        stall = self._context.config.stall_seconds
        assert stall is not None
        while True:
            if self._gateway.trouble:
                raise self._gateway.trouble
            silence = min(monotonic() - heard.at, self._gateway.idle_seconds)
            if running.returncode is not None or (heard.result and silence > min(stall, _LINGER_SECONDS)):
                return
            if silence > stall:
                raise Fault(f"Claude Code stalled: it did nothing for {stall:g} seconds")
            await asyncio.sleep(_POLL_SECONDS)

    def _take(self, result: Json) -> None:
        """Neither the exit status nor `subtype` tells success from failure."""
        attempt = self._job.attempt
        if unseen := unmetered(result, attempt.calls, self._context.config):
            self._context.record(unseen)
        for denial in result.get("permission_denials") or []:
            attempt.notice(f"{self._context.name}: Claude Code denied a use of {dig(denial, 'tool_name')}")
        if not result.get("is_error"):
            return
        ending = str(result.get("terminal_reason"))
        said = f"Claude Code ended with {ending}: {result.get('result') or dig(result, 'errors', 0)}"[:400]
        if ending in _LIMITS:
            raise StopAttempt(_LIMITS[ending], said)
        if ending.startswith("aborted"):
            raise StopAttempt(Reason.INTERRUPTED, said)
        if failure := self._gateway.failure:
            raise failure
        if not self._turns.answered:
            raise Fault(said)
        stop_reason = str(self._gateway.last_answer.get("stop_reason"))
        raise StopAttempt(_BY_STOP_REASON.get(stop_reason, Reason.API_ERROR), said)

    async def _shell(self, request: Request) -> Response:
        """Run a command of Claude Code's where the built-in agent's would run."""
        order = parsed(request.body)
        is_hook = (stdin := dig(order, "stdin")) is not None
        script = (
            'export CLAUDE_PROJECT_DIR="$PWD"\n' if is_hook else ""
        ) + f"cd {shlex.quote(str(dig(order, 'cwd')))} || exit\n{dig(order, 'command')}"
        seconds = self._job.task.limits.command_seconds
        result = await self._job.workspace.run(script, seconds, stdin=str(stdin or ""), apart=is_hook)
        status = _TIMED_OUT if result.exit_code is None else result.exit_code
        return Response.of(to_json({"output": result.output, "errors": result.errors, "status": status}))


def _server(config: ClaudeCodeConfig) -> ServerConfig:
    """The table's settings reach the model through Claude Code's own flags, so none is laid over them."""
    keys = {key: value for key, value in config if key in ServerConfig.model_fields}
    # `model` may be unset or an alias, so the price list is loaded and the replies name the model.
    own: Json = {"model": "claude-", "timeout_seconds": config.timeout_seconds or config.stall_seconds}
    return ServerConfig.model_construct(**keys | own)


async def _lines(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """Of any length: one event can hold a whole file, and `readline` gives up at 64 KiB."""
    line = bytearray()
    while chunk := await stream.read(2**20):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(line + end)
            line.clear()
        if len(line) <= process.MAX_BYTES:
            line += rest
    yield bytes(line)
