"""This module decides whether a patch is enough to regrade by.

Stores of formats 1 and 2 have no other evidence of a workspace. A patch lacks empty folders, modes, nested
repos, commits, and line ends that git converts.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from stepscope.data import Json
from stepscope.errors import Fault
from stepscope.kinds.base import Earlier
from stepscope.kinds.coding.task import CodingTask
from stepscope.log.events import Check
from stepscope.suite.files import task_files

_CUT = re.compile(
    r"^\[([\d,]+ bytes of output are left out here|the command was stopped .*)\]$", re.MULTILINE
)
_NESTED_REPO = re.compile(r"^new (file )?mode 160000$", re.MULTILINE)
_MAKES = re.compile(
    r"\b(mkdir|makedirs|chmod|umask|install +-|gitattributes"
    r"|git\b[^\n;&|]*\b(init|clone|commit|add|tag|branch|checkout|switch|merge|config|submodule))"
)
_LOOKS = re.compile(
    r"\b(is_?dir|isDirectory|listdir|iterdir|scandir|readdir|st_mode|filemode|os\.access|exists(Sync)?\("
    r"|l?stat(Sync)?\b|git\b|(ls|cd|find) +[-.\w])|(\btest|\[) +(! +)?-[degkrtuw] |\\r|\\x0d|CRLF",
    re.IGNORECASE,
)
_MAX_BYTES = 2**20
_ONLY_A_PATCH = "only a patch of its workspace was stored"


def refuse_broken(patch: str) -> None:
    if _CUT.search(patch):
        raise Fault(f"{_ONLY_A_PATCH}, and that was cut at 8 MB")
    if _NESTED_REPO.search(patch):
        raise Fault(f"{_ONLY_A_PATCH}, which lacks the files of a nested git repo")


def refuse_graders(task: CodingTask) -> None:
    """Nothing tells what a user's grader looks at."""
    if task.graders:
        raise Fault(f"{_ONLY_A_PATCH}, and grader {task.graders[0].label} may look at what that lacks")


def refuse_doubtful(earlier: Earlier, task: CodingTask, checks: Sequence[Check]) -> None:
    """Raise `Fault` unless these checks of the patched repo are what the workspace itself would have got."""
    before, now = earlier.task, task.model_dump(mode="json")
    assert earlier.view.grade is not None
    same_files = (
        not earlier.changed_files
        and all(before.get(key) == now[key] for key in ("repo", "hidden", "prepare"))
        and not (task.image or task.env or task.reads or task.network)
        and before["limits"]["command_seconds"] == task.limits.command_seconds
        # The default of `protect` was another one then.
        and ("protect" not in task.model_fields_set or before["protect"] == task.protect)
    )
    given = {
        (check.text, command): check.passed
        for check, command in _with_commands(before, earlier.view.grade.checks)
        if same_files
    }
    changed = []
    for check, command in _with_commands(now, checks):
        if (check.text, command) not in given:
            changed.append((check, command))
        elif given[check.text, command] != check.passed:
            verdict = "passes" if check.passed else "fails"
            raise Fault(f"{_ONLY_A_PATCH}, and on that the unchanged check {check.text!r} now {verdict}")
    if not changed:
        return
    texts = [*(command for _, command in changed), *_grader_files(earlier, task)]
    if any(map(_LOOKS.search, texts)):
        raise Fault(
            f"{_ONLY_A_PATCH}, and the checks may look at folders, modes or commits, which that lacks"
        )
    commands = [ran.command for step in earlier.view.steps for ran in step.ran]
    if not all(check.passed for check, _ in changed) and any(map(_MAKES.search, commands)):
        raise Fault(
            f"{_ONLY_A_PATCH}, and a check may fail for want of the agent's folders, modes or commits"
        )


def _with_commands(task: Json, checks: Sequence[Check]) -> Iterator[tuple[Check, str]]:
    """The checks of the requirements come first, and the others all run `test`."""
    commands = [wanted["check"] for wanted in task.get("requirements", [])]
    return zip(checks, chain(commands, repeat(task.get("test") or "")), strict=False)


def _grader_files(earlier: Earlier, task: CodingTask) -> Iterator[str]:
    for path in {*earlier.changed_files, *(task_files(task.hidden) if task.hidden else ())}:
        if path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                yield file.read(_MAX_BYTES)
