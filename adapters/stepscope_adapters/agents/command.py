"""Any program that takes a prompt and edits the workspace."""

import asyncio
import os

from stepscope.attempt.suspension import monotonic
from stepscope.data import Blob
from stepscope.errors import BadInput, Fault, ModelDown, StopAttempt
from stepscope.kinds.coding.job import Job
from stepscope.kinds.coding.outside_agent import OutsideAgent
from stepscope.kinds.coding.workspace import AgentSandbox
from stepscope.log import events as ev
from stepscope.log.outcomes import Reason
from stepscope.models.base import Call, ModelContext
from stepscope_adapters.agents import program
from stepscope_adapters.agents.program import ProgramConfig
from stepscope_adapters.sandbox import process

TOOL = "command"

_MAX_VARIABLE_BYTES = 128 * 1024 - 64  # what Linux passes to a program in one piece
_KEPT_BYTES = 2**20
_POLL_SECONDS = 0.05
_CANNOT_START = (126, 127)


class CommandAgent(OutsideAgent):
    """The `command` API, which runs the user's command once for each turn."""

    context: ModelContext[ProgramConfig]
    config_type = ProgramConfig
    unused_keys = frozenset({"params", "price", "usd_per_hour", "concurrency"})

    @classmethod
    def with_defaults(cls, config: ProgramConfig) -> ProgramConfig:
        if config.command is None:
            raise BadInput("command: is required with api = 'command'")
        program.check(config)
        return config

    @classmethod
    def has_price(cls, config: ProgramConfig) -> bool:
        return False

    @classmethod
    def no_price(cls, name: str) -> str:
        return f"the cost of {name}, a command, is never known, so it can run only without a money limit"

    async def work(self, job: Job) -> None:
        prompt = request = await _request(job)
        agent = program.Program(self.context.config, job.workspace.path, job.workspace.programs)
        async with job.workspace.agent_sandbox(agent.readable, door=None) as housing:
            while True:
                job.begin_turn()
                await job.decided("", [(TOOL, self.context.config.command or "")])
                await job.attempt.pace()
                said = await self._invoke(job, housing, agent, prompt)
                await job.decided(said, [])
                if (feedback := await job.run_stop_hooks(said)) is None:
                    return
                prompt = f"{request}\n\nYour work so far is in the repository.\n\n{feedback.text}"

    async def _invoke(self, job: Job, housing: AgentSandbox, agent: program.Program, prompt: str) -> str:
        """One turn. Returns what the program printed, if it claims to be done."""
        config, sent = self.context.config, prompt.replace("\0", "").encode(errors="replace")
        variables = agent.variables(housing.variables) | self._told(agent, sent)
        output, began, status = process.Capture(_KEPT_BYTES), monotonic(), None
        try:
            async with housing.start(agent.command, variables) as running:
                assert running.stdin is not None
                running.stdin.write(sent)
                running.stdin.close()
                status = await _finish(running, output, config.stall_seconds)
        finally:
            said = output.text()
            seconds = monotonic() - began
            self.context.record(Call(sent, seconds, reply=said.encode(), model_version=config.model))
            job.attempt.emit(
                ev.Ran(tool=TOOL, command=config.command or "", output=Blob.of(said), exit_code=status)
            )
        if status == 0:
            return said.strip()
        await job.note_change()
        last_words = said.strip().rpartition("\n")[2][:300]
        detail = f"the command exited with status {status}: {last_words}".removesuffix(": ")
        if status in _CANNOT_START or not 0 < status <= 128:
            raise Fault(detail)
        raise StopAttempt(Reason.BLOCKED, detail)

    def _told(self, agent: program.Program, prompt: bytes) -> dict[str, str]:
        config, variables = self.context.config, {}
        if len(prompt) <= _MAX_VARIABLE_BYTES:
            variables["STEPSCOPE_PROMPT"] = prompt.decode()
        elif "STEPSCOPE_PROMPT" in agent.command:
            raise Fault(f"a prompt of {len(prompt):,} bytes does not fit in STEPSCOPE_PROMPT; read stdin")
        if config.model:
            variables["STEPSCOPE_MODEL"] = config.model
        if name := config.api_key_env:
            variables[name] = os.environ.get(name, "").strip()
            if not variables[name]:
                raise ModelDown(self.context.name, f"{name} is not set")
        return variables


async def _request(job: Job) -> str:
    """The program knows no rules or skills of a project, so the prompt tells it."""
    parts = [job.prompt]
    if rule := job.setup.rule:
        parts.append(f"A rule of this project: {rule}")
    if skill := job.setup.skill:
        path = f".agents/skills/{skill.name}/SKILL.md"
        await job.workspace.add_untracked({path: program.skill_file(skill)})
        parts.append(f"This project has a skill, in {path}: {skill.description}")
    return "\n\n".join(parts)


async def _finish(running: asyncio.subprocess.Process, output: process.Capture, stall: float | None) -> int:
    """Its exit status. Children that still hold its output are not waited for."""
    reading = asyncio.ensure_future(output.read(running.stdout))
    try:
        size, heard = 0, monotonic()
        while running.returncode is None:
            await asyncio.sleep(_POLL_SECONDS)
            if output.size > process.MAX_BYTES:
                raise StopAttempt(Reason.STUCK, f"the command printed more than {process.MAX_BYTES >> 20} MB")
            if output.size > size:
                size, heard = output.size, monotonic()
            elif stall and running.returncode is None and monotonic() - heard > stall:
                raise Fault(f"the command stalled: it printed nothing for {stall:g} seconds")
        process.kill(running)
        await asyncio.wait([reading], timeout=1)
        return running.returncode
    finally:
        reading.cancel()
