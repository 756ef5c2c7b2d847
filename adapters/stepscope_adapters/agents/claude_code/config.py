"""This module defines the keys of a `claude-code` table."""

from stepscope.suite.models import ServerConfig
from stepscope.suite.section import Count, Text
from stepscope_adapters.agents.program import ProgramConfig


class ClaudeCodeConfig(ProgramConfig, ServerConfig):
    """Claude Code is a program, and its requests go to a server of the Messages API."""

    max_tokens: Count | None = None
    reasoning_effort: Text | None = None
