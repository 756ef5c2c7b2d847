"""A pydantic-ai agent with one tool."""

import os
import subprocess

from pydantic_ai import Agent

agent = Agent(f"openai:{os.environ['STEPSCOPE_MODEL']}", instructions="Change the repository in this folder.")


@agent.tool_plain
def bash(command: str) -> str:
    """Run a shell command, and return its output."""
    return subprocess.getoutput(command)


print(agent.run_sync(os.environ["STEPSCOPE_PROMPT"]).output)
