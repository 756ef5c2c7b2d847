"""Refuses a task whose test runner is not installed, since honest work on it would read as a false done."""

import re

from stepscope.errors import BadTask
from stepscope.kinds.coding.task import CodingTask
from stepscope.kinds.coding.workspace import CommandResult, Workspace

_RUNNERS = "pytest|nose2|tox|nox|npm|npx|yarn|node|cargo|go|make|mvn|gradle"
_NO_RUNNER = re.compile(rf"\S+: No module named ({_RUNNERS})|\S+: line \d+: ({_RUNNERS}): command not found")
_NOT_FOUND = re.compile(r"^\S+: (?:eval: )?(?:line )?\d+: ([\w.+-]+): (?:command )?not found$", re.MULTILINE)


def refuse(
    task: CodingTask, command: str, now: CommandResult, untouched: CommandResult, where: Workspace
) -> None:
    """Raise `BadTask` if the command failed for want of a program that is not the agent's to write."""
    output = now.output.strip()
    cause = _NO_RUNNER.fullmatch(output) if now.exit_code else None
    if command == task.test and now.exit_code == untouched.exit_code == 127:
        before = set(_NOT_FOUND.findall(untouched.output))
        missing = (found for found in _NOT_FOUND.finditer(output) if found[1] in before)
        cause = cause or next((found for found in missing if found[1] not in task.brief), None)
    if cause:
        log = where.keep_log(f"$ {command}\n{output}\n")
        raise BadTask(
            f"`{command}` cannot run ({cause[0]}); install it with the task's prepare; the log is {log}"
        )
