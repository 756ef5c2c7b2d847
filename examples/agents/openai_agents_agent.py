"""An agent of the OpenAI Agents SDK with one tool. Its replies are streamed."""

import asyncio
import os
import subprocess

from agents import Agent, Runner, function_tool


@function_tool
def bash(command: str) -> str:
    """Run a shell command, and return its output."""
    return subprocess.getoutput(command)


async def main() -> None:
    instructions = "Change the repository in this folder."
    agent = Agent("coder", instructions=instructions, tools=[bash], model=os.environ["STEPSCOPE_MODEL"])
    run = Runner.run_streamed(agent, os.environ["STEPSCOPE_PROMPT"], max_turns=100)
    async for _ in run.stream_events():
        pass
    print(run.final_output)


asyncio.run(main())
